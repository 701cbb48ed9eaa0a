package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
	"github.com/countersign-deploy/countersign/store"
)

const maxWords = 1000

// trouble is a reason for which a schedule is failing.
type trouble struct {
	words  string
	isMiss bool

	runbook string
	about   ledger.Subject
	// generation is the project's latest whose success is no recovery.
	generation int64
}

func missed(runs schedule.Missed, why string) trouble {
	return trouble{words: fmt.Sprintf("missed %s: %s", runs, why), isMiss: true}
}

// report records every miss, but only the start of a schedule's trouble, which is what chats hear of.
func (t trouble) report(ctx context.Context, tx *store.Tx, project db.Project, now time.Time) error {
	current, err := tx.LockSchedule(ctx, project.ID, t.runbook)
	if err != nil {
		return err
	}
	words := text.Storable(t.words, maxWords)
	if t.isMiss {
		record(tx, ledger.ScheduleMissed, t.about, "runbook %s %s", t.runbook, words)
	}
	if current.TroubleSince == nil {
		current.TroubleSince = &now
		record(tx, ledger.ScheduleFailing, t.about, "runbook %s is failing: %s", t.runbook, words)
	}
	return tx.SetScheduleTrouble(ctx, db.SetScheduleTroubleParams{
		ProjectID: project.ID, Runbook: t.runbook, Trouble: words, TroubleSince: current.TroubleSince,
		TroubleGeneration: max(t.generation, current.TroubleGeneration),
	})
}

// noteRecoveries ends the trouble of each schedule whose runbook has since succeeded, on time or by hand.
func (s *Service) noteRecoveries(ctx context.Context) error {
	mended, err := s.Store.Read().MendedSchedules(ctx)
	if err != nil {
		return err
	}
	return each(mended, func(row db.MendedSchedulesRow) error {
		return s.change(ctx, row.Project, func(tx *store.Tx, project db.Project) error {
			p := store.Proposal{Proposal: row.Proposal, Project: project}
			record(tx, ledger.ScheduleRecovered, p.Subject(), "runbook %s has succeeded again", row.Runbook)
			return tx.SetScheduleTrouble(ctx, db.SetScheduleTroubleParams{ProjectID: project.ID, Runbook: row.Runbook})
		})
	})
}

func subjectOf(project db.Project) ledger.Subject {
	return ledger.Subject{Org: project.Org, Project: project.Name}
}

func record(tx *store.Tx, kind ledger.Kind, about ledger.Subject, format string, args ...any) {
	tx.Record(ledger.Receipt{Kind: kind, Actor: ledger.Schedule, Subject: about, Summary: fmt.Sprintf(format, args...)})
}
