package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/countersign-deploy/countersign/store"
)

// scheduleGauges say how each scheduled runbook is doing.
type scheduleGauges struct{ store *store.Store }

// Describe says nothing, as the set varies.
func (scheduleGauges) Describe(chan<- *prometheus.Desc) {}

// Collect gives nothing if the database does not answer, which database_up then says.
func (g scheduleGauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), lookTimeout)
	defer cancel()
	schedules, err := g.store.Read().ScheduleGauges(ctx)
	if err != nil {
		return
	}
	for _, s := range schedules {
		gauge := func(name, help string, value int64) {
			labels := prometheus.Labels{"org": s.Org, "project": s.Name, "runbook": s.Runbook}
			desc := prometheus.NewDesc("countersign_schedule_"+name, help, nil, labels)
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value))
		}
		gauge("failing", "A scheduled run failed or was missed, and no later run has succeeded.", map[bool]int64{true: 1}[s.Failing])
		gauge("next_timestamp_seconds", "When the next run is due.", s.AwaitedAt.Unix())
	}
}
