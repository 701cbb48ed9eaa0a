package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

const lookTimeout = 3 * time.Second

// Monitor watches one server.
type Monitor struct {
	cfg      Config
	fleet    *fleet.Fleet
	registry *prometheus.Registry
	receipts *prometheus.CounterVec
	calls    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

// NewMonitor starts to observe the server's store.
func NewMonitor(cfg Config, fl *fleet.Fleet) *Monitor {
	m := &Monitor{
		cfg: cfg, fleet: fl, registry: prometheus.NewRegistry(),
		receipts: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "countersign_receipts_total", Help: "Receipts that this server has committed."}, []string{"kind"}),
		calls:    prometheus.NewCounterVec(prometheus.CounterOpts{Name: "countersign_api_calls_total", Help: "Calls to the API, by gRPC code."}, []string{"method", "code"}),
		seconds:  prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "countersign_api_call_seconds", Help: "How long calls to the API took."}, []string{"method"}),
	}
	// A counter that appears only at its first event shows no increase.
	for _, kind := range ledger.Kinds {
		m.receipts.WithLabelValues(string(kind))
	}
	m.registry.MustRegister(m.receipts, m.calls, m.seconds, recovering{gauges{m}}, recovering{instanceGauges{cfg.Store}},
		recovering{scheduleGauges{cfg.Store}}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	cfg.Store.Observe(m.receipt)
	return m
}

// recovering fails the scrape if its collector panics. The registry collects in goroutines of its own.
type recovering struct{ prometheus.Collector }

func (r recovering) Collect(out chan<- prometheus.Metric) {
	err := panics.Catch(func() error {
		r.Collector.Collect(out)
		return nil
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}

// Call counts a call to the API. One that was not let in took no time.
func (m *Monitor) Call(procedure string, err error, took time.Duration) {
	code := "ok"
	if err != nil {
		code = connect.CodeOf(err).String()
	}
	if m.calls.WithLabelValues(procedure, code).Inc(); took > 0 {
		m.seconds.WithLabelValues(procedure).Observe(took.Seconds())
	}
}

func (m *Monitor) receipt(r ledger.Receipt) {
	m.receipts.WithLabelValues(string(r.Kind)).Inc()
	if r.Kind == ledger.RunSucceeded {
		return // a large fleet would drown the rest
	}
	attrs := []slog.Attr{slog.String("actor", r.Name)}
	for _, a := range [][2]string{{"org", r.Org}, {"project", r.Project}, {"proposal", string(r.Proposal)}, {"node", r.Node}, {"run", string(r.Run)}, {"summary", r.Summary}} {
		if a[1] != "" {
			attrs = append(attrs, slog.String(a[0], a[1]))
		}
	}
	m.cfg.Logger.LogAttrs(context.Background(), slog.LevelInfo, string(r.Kind), attrs...)
}

// Metrics serves /metrics.
func (m *Monitor) Metrics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return mux
}

// Probes adds /livez and /readyz.
func (m *Monitor) Probes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/livez":
			fmt.Fprintln(w, "alive")
		case "/readyz":
			ctx, cancel := context.WithTimeout(r.Context(), lookTimeout)
			defer cancel()
			switch ready, trouble := m.fleet.Readiness(ctx); {
			case !ready:
				http.Error(w, trouble.Message, http.StatusServiceUnavailable)
			case trouble != nil:
				fmt.Fprintln(w, "degraded:", trouble.Message)
			default:
				fmt.Fprintln(w, "ready")
			}
		default:
			next.ServeHTTP(w, r)
		}
	})
}
