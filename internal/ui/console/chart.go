package console

import (
	"fmt"
	"math"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
)

// A chart's heights are in pixels, and its widths in percent, so that its text has one size on every screen.
const (
	plotHeight = 120.0
	// zeroHeight sets a figure of zero apart from none.
	zeroHeight = 2.0
	mostDates  = 4
)

// measure is one of the four figures.
type measure struct {
	ID, Title, Definition string
	Tone                  present.Tone
	// value is nil if there is nothing to go on.
	value func(audit.Figures) *float64
	words func(audit.Figures) string
	// barWords, if set, takes the place of words for one day or week.
	barWords func(audit.Figures) string
	scale    func(highest float64) scale
	// unmeasured is set for a figure that leaves out what has not ended.
	unmeasured func(audit.Figures) bool
}

var measures = []measure{{
	ID: "frequency", Title: "Deployment frequency", Definition: "Deploys that succeeded.", Tone: present.Busy,
	value: func(f audit.Figures) *float64 { return new(float64(f.Succeeded)) },
	words: audit.Figures.Frequency, scale: func(highest float64) scale { return scale{roundUp(highest), 1, "deploys"} },
	barWords: func(f audit.Figures) string { return fmt.Sprintf("%d succeeded", f.Succeeded) },
}, {
	ID: "lead-time", Title: "Lead time", Definition: "From a deploy's oldest commit to its success.", Tone: present.Busy,
	value: func(f audit.Figures) *float64 { return f.LeadSeconds },
	words: audit.Figures.LeadTime, scale: timeScale,
}, {
	ID: "failure-rate", Title: "Failure rate", Definition: "Deploys that failed, or that a person rolled back.", Tone: present.Bad,
	value: func(f audit.Figures) *float64 { return f.FailureRate },
	words: audit.Figures.FailureShare, scale: func(float64) scale { return scale{100, 0.01, "percent"} },
}, {
	ID: "time-to-restore", Title: "Time to restore", Definition: "From a bad deploy to the next success.", Tone: present.Caution,
	value: func(f audit.Figures) *float64 { return f.RestoreSeconds },
	words: audit.Figures.TimeToRestore, scale: timeScale,
	unmeasured: func(f audit.Figures) bool { return f.NotRestored > 0 },
}}

// scale is an upright axis from zero to top, which is in units.
type scale struct {
	top, unit float64
	name      string
}

func timeScale(seconds float64) scale {
	s := scale{unit: 1, name: "seconds"}
	for _, larger := range []scale{{unit: 60, name: "minutes"}, {unit: 3600, name: "hours"}, {unit: 86400, name: "days"}} {
		if seconds >= 2*larger.unit {
			s = larger
		}
	}
	s.top = roundUp(seconds / s.unit)
	return s
}

// roundUp returns a round number whose half is whole.
func roundUp(n float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, digit := range []float64{2, 4, 6, 8, 10} {
			if digit*power >= n {
				return digit * power
			}
		}
	}
}

type chart struct {
	measure
	// Total is the figure of the whole period, and Unit that of the upright axis.
	Total, Unit string
	Levels      []level
	Bars        []bar
	// HasGaps and HasUnmeasured say what the key below the chart must explain.
	HasGaps, HasUnmeasured bool
}

type level struct {
	Y     float64
	Label string
}

// bar is one day or week. It has no height if that has no figure.
type bar struct {
	X, Middle, Width string
	Y, Height        float64
	Unmeasured       bool
	// Date is empty unless it is written under the axis.
	Date, When, Words string
}

// drawChart takes the figures of the days or weeks that have these starts.
func drawChart(m measure, total audit.Figures, starts []time.Time, parts []audit.Figures) chart {
	var highest float64
	for _, f := range parts {
		if value := m.value(f); value != nil {
			highest = max(highest, *value)
		}
	}
	axis := m.scale(highest)
	c := chart{measure: m, Total: m.inWords(total), Unit: axis.name}
	for _, share := range []float64{0, 0.5, 1} {
		c.Levels = append(c.Levels, level{plotHeight * (1 - share), fmt.Sprintf("%.0f", axis.top*share)})
	}
	percent := func(slots float64) string { return fmt.Sprintf("%.2f%%", 100*slots/float64(len(parts))) }
	for i, f := range parts {
		b := bar{X: percent(float64(i) + 0.15), Middle: percent(float64(i) + 0.5), Width: percent(0.7)}
		b.When, b.Words = starts[i].Format("Mon "+time.DateOnly), m.inWords(f)
		if m.barWords != nil {
			b.Words = m.barWords(f)
		}
		if value := m.value(f); value != nil {
			b.Height = math.Round(plotHeight * *value / axis.unit / axis.top)
			if *value > 0 {
				b.Height = max(b.Height, 2*zeroHeight)
			}
			b.Height = max(b.Height, zeroHeight)
		}
		b.Y, b.Unmeasured = plotHeight-b.Height, m.unmeasured != nil && m.unmeasured(f)
		if (len(parts)-1-i)%((len(parts)+mostDates-1)/mostDates) == 0 {
			b.Date = starts[i].Format("Jan 2")
		}
		c.Bars = append(c.Bars, b)
		c.HasGaps, c.HasUnmeasured = c.HasGaps || b.Height == 0, c.HasUnmeasured || b.Unmeasured
	}
	return c
}

func (m measure) inWords(f audit.Figures) string {
	if m.value(f) == nil && (m.unmeasured == nil || !m.unmeasured(f)) {
		return "no data"
	}
	return m.words(f)
}
