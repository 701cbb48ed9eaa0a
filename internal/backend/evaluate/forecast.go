package evaluate

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/worker"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var forecastChange = worker.Method[forecastRequest, forecastAnswer]{Name: "forecast"}

// Change is a new revision, with all that decides what it will do on its nodes.
type Change struct {
	Resolved
	// Nodes has each target, by its name.
	Nodes map[string]Node
	// Running is the revision to compare with, if there is one.
	Running digest.Digest
	// Earlier has that one, and those that the nodes to be stopped, or to run a runbook, have installed.
	Earlier  map[digest.Digest]Resolved
	Rollback bool
	// ReadsVersion is as in manifest.App.
	ReadsVersion bool
	// SecretSources are those of the manifest.App, and CarriedVars those that an earlier intent left with the project.
	SecretSources []expr.Template
	CarriedVars   map[string]string
}

// Resolved is a revision with its targets and its files.
type Resolved struct {
	Revision revision.Revision
	Targets  []revision.Target
	Files    release.Tree
}

// Node is what is known of a target now.
type Node struct {
	Labels map[string]string `json:",omitempty"`
	Facts  facts.Facts       `json:",omitempty"`
	Tasks  plan.State        `json:",omitempty"`
	// Installed is given for a node that is to be stopped, unless it never got the app.
	Installed digest.Digest `json:",omitempty"`
}

// Forecast is what a change's tasks come to.
type Forecast struct {
	// Review has only its parts about tasks, and Overflow the texts that do not fit in it.
	Review   *deployv1.Review    `json:"-"`
	Overflow *deployv1.TaskTexts `json:"-"`
	// Stopped names the nodes that run a stop task, and Forgotten those that have none to run.
	Stopped, Forgotten []string
	Warnings           []string
}

type forecastRequest struct {
	Change Change
	Places []yamlfile.Place
}

type forecastAnswer struct {
	Forecast         Forecast
	Review, Overflow []byte
}

// Forecast expands the change for each node, just as the node will. So it also finds the mistakes that show only with a node's own values.
func (s *Session) Forecast(ctx context.Context, c Change) (Forecast, error) {
	files := newLender()
	defer files.close()
	files.lend(c.Files)
	for _, earlier := range c.Earlier {
		files.lend(earlier.Files)
	}
	req := forecastRequest{c, c.Revision.Plan.Places()}
	answer, err := call(ctx, s, forecastChange, subject{c.Revision.Source.Path, len(c.Targets), c}, req, files.handler())
	if err != nil {
		return Forecast{}, err
	}
	f := answer.Forecast
	f.Review, f.Overflow = new(deployv1.Review), new(deployv1.TaskTexts)
	if err := proto.Unmarshal(answer.Review, f.Review); err != nil {
		return Forecast{}, err
	}
	return f, proto.Unmarshal(answer.Overflow, f.Overflow)
}

// forecasting is the child at work on one change.
type forecasting struct {
	Change
	app     *task.App
	earlier map[digest.Digest]*review.Earlier
	texts   review.Tasks
	result  Forecast
}

func forecast(_ context.Context, req forecastRequest) (answer forecastAnswer, err error) {
	f := &forecasting{Change: req.Change, earlier: map[digest.Digest]*review.Earlier{}}
	f.Revision.Plan.SetPlaces(req.Places)
	f.app = task.AppOf(f.Revision, borrowed(f.Files.Release))
	f.app.Reading = worker.At
	for d, e := range f.Earlier {
		f.earlier[d] = review.NewEarlier(e.Revision, revision.Targets{List: e.Targets}, borrowed(e.Files.Release))
	}
	out := new(deployv1.Review)
	if f.Revision.Kind == revision.Runbook {
		if err := f.reviewRunbookRun(out); err != nil {
			return answer, err
		}
	} else if f.Revision.Kind != revision.Stop {
		if err := f.refuseChosenSecrets(); err != nil {
			return answer, err
		}
		if err := f.refuseSecretsChosenByVersion(); err != nil {
			return answer, err
		}
		out.LeftOut = review.LeftOut(f.Revision.Plan)
		if err := f.reviewTasks(out); err != nil {
			return answer, err
		}
	}
	if err := f.reviewStops(out); err != nil {
		return answer, err
	}
	overflow := new(deployv1.TaskTexts)
	out.TaskTexts, overflow.Texts, out.MoreTaskTexts = f.texts.Split()

	answer.Forecast = f.result
	if answer.Review, err = proto.Marshal(out); err != nil {
		return answer, err
	}
	answer.Overflow, err = proto.Marshal(overflow)
	return answer, err
}
