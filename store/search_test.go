package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

func (search Search) wants(r ledger.Receipt) bool {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	visible := slices.ContainsFunc(search.Within, func(s policy.Scope) bool { return s.Org == r.Org && is(s.Project, r.Project) })
	return (visible || search.Everything) && is(search.Org, r.Org) && is(search.Project, r.Project) && is(search.Node, r.Node) &&
		(search.Kinds == nil || slices.Contains(search.Kinds, string(r.Kind))) && strings.HasPrefix(r.Commit, search.Commit) &&
		r.Number > search.After && (search.Before == 0 || r.Number < search.Before) &&
		(search.Since == nil || !r.Time.Before(*search.Since)) && (search.Until == nil || r.Time.Before(*search.Until))
}

func TestASearchFindsWhatReadingTheWholeLogWould(t *testing.T) {
	cfg, _ := install(t)
	// The database's clock is then ours to set.
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, `CREATE TABLE clock AS SELECT now() AS time;
		CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS 'TABLE clock'`))
	cfg.DatabaseURL += "&search_path=public,pg_catalog"
	s, ctx := open(t, cfg), t.Context()
	orgs, names, kinds := []string{"a", "b"}, []string{"", "x", "y"}, []string{"run.failed", "run.lost", "run.skipped"}
	for i, minutes := range []int{1, 1, 0, 5, -2, 1, 4, 1, -4, 0, 1, 6, 1, 1} {
		testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf("UPDATE clock SET time = time + '%d minutes'", minutes)))
		testkit.Must(t, s.Write(ctx, func(tx *Tx) error {
			for j := range 5 {
				tx.Record(ledger.Receipt{Kind: ledger.Kind(kinds[(i+j)%3]), Subject: ledger.Subject{Org: orgs[i%2], Project: names[j%3], Node: names[i%3], Commit: fmt.Sprintf("%x", 5*i+j)}})
			}
			return nil
		}))
	}
	testkit.Equal(t, "steps back", testkit.Query(t, cfg.DatabaseURL, "SELECT count(*) FROM clock_steps"), "2")
	entries, err := s.ReadLog(ctx, 0, 1000)
	testkit.Must(t, err)
	var log []ledger.Receipt
	for _, e := range entries {
		r, _ := ledger.Decode(e.Body)
		log = append(log, r)
	}

	moment := rapid.Ptr(rapid.Map(rapid.IntRange(-2, 36), func(halves int) time.Time {
		return log[len(log)-1].Time.Add(time.Duration(halves-32) * 30 * time.Second)
	}), true)
	scope := rapid.Custom(func(t *rapid.T) policy.Scope {
		return policy.Scope{Org: rapid.SampledFrom(orgs).Draw(t, "org"), Project: rapid.SampledFrom(names).Draw(t, "project")}
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			search := Search{
				Everything: rapid.Bool().Draw(t, "everything"), Within: rapid.SliceOfN(scope, 0, maxBranches+4).Draw(t, "within"),
				Org: rapid.SampledFrom([]string{"", "", "a"}).Draw(t, "org"), Project: rapid.SampledFrom(names).Draw(t, "project"), Node: rapid.SampledFrom(names).Draw(t, "node"),
				Kinds: rapid.SampledFrom([][]string{nil, nil, kinds[:1], kinds[1:]}).Draw(t, "kinds"), Commit: rapid.SampledFrom([]string{"", "", "1"}).Draw(t, "commit"),
				Since: moment.Draw(t, "since"), Until: moment.Draw(t, "until"), After: rapid.Int64Range(0, 20).Draw(t, "after"), Before: rapid.SampledFrom([]int64{0, 0, 60}).Draw(t, "before"),
				NewestFirst: rapid.Bool().Draw(t, "newest first"), Limit: rapid.Int32Range(1, 80).Draw(t, "limit"),
			}
			want := slices.DeleteFunc(slices.Clone(log), func(r ledger.Receipt) bool { return !search.wants(r) })
			if search.NewestFirst {
				slices.Reverse(want)
			}
			found, err := s.FindReceipts(ctx, search)
			if want = want[:min(len(want), int(search.Limit))]; err != nil || !slices.EqualFunc(found, want, func(f Found, r ledger.Receipt) bool { return f.Number == r.Number }) {
				t.Fatalf("found %d (%v), and want %d", len(found), err, len(want))
			}
			if count, err := s.CountReceipts(ctx, search); err != nil || int(count) != len(want) {
				t.Fatalf("counted %d (%v), and want %d", count, err, len(want))
			}
		}
	})
}

func TestTheQuickLookAtColumnsClearsNoneThatIsAltered(t *testing.T) {
	r := ledger.Receipt{
		Number: 7, Time: time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC), Kind: ledger.RunSucceeded, Actor: ledger.NodeActor("n"),
		Subject: ledger.Subject{Org: "o", Project: "p", Proposal: "p-1", Digest: digest.Of(nil), Commit: "c", Pool: "w", Node: "n", Run: "r-1"},
	}
	body, err := json.Marshal(r)
	testkit.Must(t, err)
	honest := db.Receipt{
		Number: 7, Body: body, Time: r.Time, Kind: "run.succeeded", Actor: "node:n", Org: "o", Project: "p", ProposalID: "p-1",
		Digest: string(r.Digest), Commit: "c", Pool: "w", Node: "n", RunID: "r-1",
	}
	testkit.Equal(t, "an honest row is cleared", beginsWithItsColumns(&honest), true)
	for name, alter := range map[string]func(*db.Receipt){
		"a later time":             func(row *db.Receipt) { row.Time = row.Time.Add(time.Microsecond) },
		"the last column emptied":  func(row *db.Receipt) { row.RunID = "" },
		"a middle column emptied":  func(row *db.Receipt) { row.Pool = "" },
		"one column hid in others": func(row *db.Receipt) { row.Org, row.Project = `o","project":"p`, "" },
	} {
		row := honest
		alter(&row)
		testkit.Equal(t, name+" is cleared", beginsWithItsColumns(&row), false)
		testkit.Equal(t, name+" is named", alteredColumn(row) != "", true)
	}
}
