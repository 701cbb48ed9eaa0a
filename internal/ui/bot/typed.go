package bot

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/program"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const usage = `/deploy prepare PROJECT [--ref REF] [--version VERSION] [--from PROJECT] [--pin] [--var KEY=VALUE] [--public] [--ticket TICKET] [-m WHY]
/deploy prepare db api@1.4.2,worker web [--from TRAIN] … prepares a train, with a word for each stage
/deploy prepare --again ID
/deploy rollback PROJECT [--to ID] [--ticket TICKET] [-m WHY]
/deploy rollback TRAIN [--ticket TICKET] [-m WHY]
/deploy run PROJECT [RUNBOOK [NAME=VALUE…]] [--node NODE] [--ticket TICKET] [-m WHY]
/deploy restart PROJECT [SERVICE] [--node NODE] [--ticket TICKET] [-m WHY]
/deploy show|approve ID
/deploy reject|withdraw|retry ID [-m WHY]
/deploy cancel ID [--force] [--rollback]
/deploy status [PROJECT]
/deploy audit [PROJECT]
/deploy logs PROJECT [--service NAME] [--node NODE] [--since 10m] [--tail N]
/deploy link
An ID is a proposal's or a train's. In another org, write ORG/PROJECT.`

// typed is a command as someone wrote it.
type typed struct {
	verb, org, project, why string
	// subject is the ID of the proposal or the train that the command is about, or that it starts from.
	subject                        string
	ref, to, ticket, version, from string
	pin, public, force, rollback   bool
	vars                           program.Pairs
	// These are for a runbook or a restart.
	runbook, service string
	inputs           program.Pairs
	nodes            program.Names
	// stages are what to prepare.
	stages []*deployv1.StageIntents
}

var unescape = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// splitCommand sets apart what follows -m, in which nothing is a flag.
func splitCommand(line string) (words, message []string) {
	words = strings.Fields(unescape.Replace(line))
	if at := slices.Index(words, "-m"); at >= 0 {
		words, message = words[:at:at], words[at+1:]
	}
	for i, word := range words {
		// Phones make a dash of two hyphens.
		if flag, isDashed := strings.CutPrefix(word, "—"); isDashed && flag != "" {
			words[i] = "--" + flag
		}
	}
	return words, message
}

func (t *typed) flags() (*pflag.FlagSet, error) {
	flags := pflag.NewFlagSet(t.verb, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	switch t.verb {
	case "prepare":
		flags.StringVar(&t.ticket, "ticket", "", "")
		flags.StringVar(&t.ref, "ref", "", "")
		flags.StringVar(&t.version, "version", "", "")
		flags.StringVar(&t.from, "from", "", "")
		flags.StringVar(&t.subject, "again", "", "")
		flags.BoolVar(&t.pin, "pin", false, "")
		flags.BoolVar(&t.public, "public", false, "")
		flags.Var(&t.vars, "var", "")
	case "rollback":
		flags.StringVar(&t.ticket, "ticket", "", "")
		flags.StringVar(&t.to, "to", "", "")
	case "run":
		flags.StringVar(&t.ticket, "ticket", "", "")
		flags.Var(&t.nodes, "node", "")
		flags.Var(&t.inputs, "input", "")
	case "restart":
		flags.StringVar(&t.ticket, "ticket", "", "")
		flags.Var(&t.nodes, "node", "")
		flags.StringVar(&t.service, "service", "", "")
	case "cancel":
		flags.BoolVar(&t.force, "force", false, "")
		flags.BoolVar(&t.rollback, "rollback", false, "")
	case "show", "approve", "reject", "withdraw", "retry", "status", "audit", "link", "help":
	default:
		return nil, misuse("there is no command %.40q", t.verb)
	}
	return flags, nil
}

func parseCommand(line string) (t typed, err error) {
	words, message := splitCommand(line)
	t.verb = append(words, "help")[0]
	flags, err := t.flags()
	if err != nil {
		return t, err
	}
	if err := flags.Parse(words[min(1, len(words)):]); err != nil {
		return t, misuse("%.200s. Put -m before a reason that has such a word", program.DescribeFlagError(err))
	}
	if t.verb != "prepare" && t.verb != "run" && t.verb != "restart" {
		message = slices.Concat(flags.Args()[min(1, flags.NArg()):], message)
	}
	t.why = strings.Trim(strings.Join(message, " "), `"“”`)
	switch t.verb {
	case "prepare":
		err = t.readStages(flags.Args())
	case "run", "restart":
		err = t.readOperation(flags.Args())
	case "rollback":
		err = t.readRollback(flags.Arg(0))
	case "status", "audit", "link", "help":
		if t.org, t.project = splitProject(flags.Arg(0)); t.why != "" {
			err = misuse("%s takes one project at most", t.verb)
		}
	default:
		err = t.readSubject(flags.Arg(0))
	}
	return t, err
}

func (t *typed) readRollback(name string) error {
	if t.org, t.project = splitProject(name); t.project == "" {
		return misuse("name the project or the train")
	}
	// A project whose name starts as a train's ID does can be written with its org.
	if id.IsTrain(name) && t.to == "" {
		t.subject, t.project = name, ""
	}
	return nil
}

func (t *typed) readSubject(given string) error {
	t.subject = given
	switch takesWhy := t.verb == "reject" || t.verb == "withdraw" || t.verb == "retry"; {
	case given == "":
		return misuse("name the proposal or the train")
	case t.verb == "reject" && t.why == "":
		return misuse("to reject it, say why")
	case !takesWhy && t.why != "":
		return misuse("%s takes one ID, and no reason", t.verb)
	}
	return nil
}

// readStages takes the org from any project that is written with one.
func (t *typed) readStages(words []string) (err error) {
	if strings.ContainsAny(strings.Join(slices.Collect(maps.Values(t.vars)), ""), `"“”'‘’`) {
		return fault.New(fault.InvalidArgument, "here, a var's value can have no quotes or spaces").WithHint("Use deployctl prepare for that.")
	}
	if t.subject != "" {
		if len(words) > 0 || t.ref+t.version+t.from != "" || t.pin || len(t.vars) > 0 {
			return misuse("--again asks for the same as before, so it takes no project, and only --public, --ticket and -m")
		}
		return nil
	}
	if len(words) == 0 {
		return misuse("name the project")
	}
	common := &deployv1.ReconcileIntent{Ref: t.ref, Pin: t.pin, Vars: t.vars, Version: t.version, From: t.from}
	if id.IsTrain(t.from) {
		t.subject, common.From = t.from, ""
	}
	if t.stages, err = wire.ParseStages(words, common); err != nil {
		return err
	}
	for _, intent := range t.intents() {
		org, project, hasOrg := strings.Cut(intent.GetProject(), "/")
		if hasOrg && t.org != "" && org != t.org {
			return misuse("all projects of a train are in one org")
		}
		if hasOrg {
			t.org, intent.Project = org, project
		}
	}
	t.org = cmp.Or(t.org, id.Default)
	for _, intent := range t.intents() {
		intent.Org = t.org
	}
	return nil
}

func (t *typed) intents() (all []*deployv1.ReconcileIntent) {
	for _, stage := range t.stages {
		all = append(all, stage.GetIntents()...)
	}
	return all
}

// isAboutTrain reports whether the command goes to the calls for trains.
func (t *typed) isAboutTrain() bool { return id.IsTrain(t.subject) || len(t.intents()) > 1 }

// projects returns those that the command names.
func (t *typed) projects() []string {
	names := []string{t.project}
	for _, intent := range t.intents() {
		names = append(names, intent.GetProject(), intent.GetFrom())
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func misuse(format string, args ...any) error {
	return fault.New(fault.InvalidArgument, format, args...).WithHint("%s", usage)
}
