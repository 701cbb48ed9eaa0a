package audit

import (
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// noFigure stands for one that has nothing to go on.
const noFigure = "-"

// Frequency words the deployment frequency.
func (f Figures) Frequency() string {
	return fmt.Sprintf("%.2f a day: %d succeeded", f.PerDay, f.Succeeded)
}

// LeadTime words the lead time.
func (f Figures) LeadTime() string { return wordMedian(f.LeadSeconds) }

// FailureShare words the failure rate.
func (f Figures) FailureShare() string {
	if f.FailureRate == nil {
		return noFigure
	}
	return fmt.Sprintf("%.0f%%: %d of %s", 100**f.FailureRate, f.Failures, text.Count(f.Deploys, "deploy"))
}

// TimeToRestore words the time to restore, and how many failures that leaves out.
func (f Figures) TimeToRestore() string {
	if f.NotRestored == 0 {
		return wordMedian(f.RestoreSeconds)
	}
	return fmt.Sprintf("%s (%d not restored yet)", wordMedian(f.RestoreSeconds), f.NotRestored)
}

func wordMedian(seconds *float64) string {
	if seconds == nil {
		return noFigure
	}
	d := time.Duration(*seconds * float64(time.Second))
	if d > time.Hour {
		d = d.Round(time.Minute)
	}
	return "median " + text.Duration(max(d.Round(time.Second), time.Second))
}
