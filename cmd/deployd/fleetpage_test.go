package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// goneNodes adds z-100 to z-249, of which the even ones have exited and the others are unreachable.
const goneNodes = `INSERT INTO nodes (id, org, pool, name, labels, public_key, exited, unreachable)
	SELECT 'n-' || n, 'default', 'default', 'z-' || n, jsonb_build_object('rack', 'r' || n % 50), '', n % 2 = 0, true
	FROM generate_series(100, 249) n`

func TestFleetCountsAllNodesAndPagesThoseThatMatch(t *testing.T) {
	r := rig.New(t, rig.Options{Nodes: 1})
	r.Exec(goneNodes)
	v, linked := scenario.VisitAs(t, r, "reviewer"), regexp.MustCompile(`href="/nodes/([^"]+)"`)
	for query, want := range map[string]string{
		"":                            "100 from z-100 to z-199",
		"page=2":                      "51 from z-200 to node-1",
		"state=errored":               "75 from z-101 to z-249",
		"find=rack%3Dr49":             "3 from z-149 to z-249",
		"find=default&page=2":         "51 from z-200 to node-1",
		"find=rack%3Dr4&state=exited": "18 from z-104 to z-248",
	} {
		page := v.Get("/fleet?"+query).Is(t, http.StatusOK, ">all 151<", ">errored 75<", ">exited 75<", ">idle 1<")
		rows := linked.FindAllStringSubmatch(page.Body, -1)
		testkit.Equal(t, "the nodes for "+query, fmt.Sprint(len(rows), " from ", rows[0][1], " to ", rows[len(rows)-1][1]), want)
	}
	v.Get("/fleet?state=busy").Is(t, http.StatusOK, "No node matches")

	for _, names := range [][]string{{"no name"}, slices.Repeat([]string{"node-1"}, 1001)} {
		_, err := r.API("admin").Fleet.ListNodes(t.Context(), &deployv1.ListNodesRequest{Names: names})
		testkit.Equal(t, "the refusal", fault.From(err).Cause, fault.InvalidArgument)
	}
}
