// Package dockerfile finds the images that a build starts from, and writes other names in their place.
// Prepare and the node share it, so both see the same images. BuildKit's own parser reads the file.
package dockerfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/moby/buildkit/frontend/dockerfile/command"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	imageScheme = "docker-image://"
	// syntaxArg overrides the syntax directive.
	syntaxArg = "BUILDKIT_SYNTAX"
)

// Build is a Dockerfile, with the settings that decide which images it uses.
type Build struct {
	Content string
	// Contexts are Compose's additional_contexts.
	Args, Contexts map[string]string
	// Target is the last stage that counts, and Platform what the build is for. Either may be empty.
	Target, Platform string
}

// Use is one place where a build takes an image.
type Use struct {
	Reference string
	// Platform is empty for the node's own.
	Platform string
	// IsFrontend is set for the program that BuildKit reads the file with.
	IsFrontend bool
}

// Images returns the images that the build uses on any node. It fails if it cannot tell them all.
func (b Build) Images() ([]Use, error) {
	r, err := b.rewrite(nodePlatforms, func(use Use) (string, error) { return use.Reference, nil })
	if err != nil {
		return nil, err
	}
	// A trial, so that no node fails on what was approved.
	_, err = b.Pinned(nodePlatforms[0], func(Use) (string, error) { return "pinned.invalid/trial", nil })
	return r.uses, err
}

// Pinned returns the build with each image under the name that pin gives it. No ARG is left in a FROM, so a builder
// cannot come to another image than we did. node is the platform of the machine that builds.
func (b Build) Pinned(node string, pin func(Use) (string, error)) (Build, error) {
	r, err := b.rewrite([]string{node}, pin)
	if err != nil {
		return Build{}, err
	}
	// Text is edited, so look that the edits have had their effect.
	_, err = r.out.rewrite([]string{node}, func(use Use) (string, error) {
		if !r.names[use.Reference] {
			return "", fmt.Errorf("%s is written in a way that cannot be pinned: take out quotes and escapes", use.Reference)
		}
		return use.Reference, nil
	})
	return r.out, err
}

// ImageArgs returns those of the args that a builder itself takes for an image.
func (b Build) ImageArgs() map[string]string {
	if b.Args[syntaxArg] == "" {
		return nil
	}
	return map[string]string{syntaxArg: b.Args[syntaxArg]}
}

// CheckTriggers refuses the ONBUILD instructions of base images if they take in another image by a tag.
// They are not in the file, so nothing can be written in their place.
func (b Build) CheckTriggers(node string, triggers []string) error {
	r, err := b.rewrite([]string{node}, func(use Use) (string, error) { return use.Reference, nil })
	if err != nil {
		return err
	}
	r.pin = func(use Use) (string, error) {
		if !strings.Contains(use.Reference, "@") {
			return "", fmt.Errorf("it takes in %s, which cannot be pinned", use.Reference)
		}
		return use.Reference, nil
	}
	for _, trigger := range triggers {
		parsed, err := parser.Parse(strings.NewReader(trigger))
		if err == nil {
			_, err = r.sources(trigger, parsed.AST.Children[0].Flags)
		}
		if err != nil {
			return fmt.Errorf("a base image has ONBUILD %.200s: %w", trigger, err)
		}
	}
	return nil
}

// rewriting is one pass over a build.
type rewriting struct {
	Build
	pin func(Use) (string, error)
	lex *shell.Lex
	// scopes have the global ARGs, once for each platform that a node may have.
	scopes []scope
	// stages are the lower-case names of the stages so far, of which the last is the current one. Some are empty.
	stages []string

	out  Build
	uses []Use
	// names are those that pin has given.
	names map[string]bool
}

func (b Build) rewrite(nodes []string, pin func(Use) (string, error)) (*rewriting, error) {
	r := &rewriting{Build: b, out: b, pin: pin, names: map[string]bool{}}
	r.out.Args, r.out.Contexts = maps.Clone(b.Args), maps.Clone(b.Contexts)
	for _, node := range nodes {
		r.scopes = append(r.scopes, b.automaticArgs(node))
	}
	if err := r.settings(); err != nil {
		return r, err
	}
	parsed, err := parser.Parse(strings.NewReader(b.Content))
	if err != nil {
		return r, err
	}
	r.lex = shell.NewLex(parsed.EscapeToken)
	lines := strings.Split(b.Content, "\n")
	if err := r.syntax(lines); err != nil {
		return r, err
	}
	for _, n := range parsed.AST.Children {
		if is(n, command.From) && r.isAtTarget() {
			lines = lines[:n.StartLine-1]
			break
		}
		edited, err := r.instruction(n)
		if err != nil {
			return r, fmt.Errorf("line %d: %w", n.StartLine, err)
		}
		if edited != n.Original {
			replace(lines, n, edited)
		}
	}
	if len(r.stages) == 0 {
		return r, errors.New("it has no FROM")
	}
	r.out.Content = strings.Join(lines, "\n")
	return r, nil
}

func is(n *parser.Node, instruction string) bool { return strings.EqualFold(n.Value, instruction) }

func (r *rewriting) isAtTarget() bool {
	return r.Target != "" && len(r.stages) > 0 && strings.EqualFold(r.stages[len(r.stages)-1], r.Target)
}

// replace puts an instruction on its first line. The lines that continued it stay as empty ones, so that a builder's
// errors keep their numbers, and come first, since a here-document starts on the line after its instruction.
func replace(lines []string, n *parser.Node, edited string) {
	last := n.EndLine
	for _, doc := range n.Heredocs {
		last -= strings.Count(doc.Content, "\n") + 1
	}
	clear(lines[n.StartLine-1 : last])
	if len(n.Heredocs) == 0 {
		last = n.StartLine
	}
	lines[last-1] = edited
}

// image notes a use, and returns the name to write.
func (r *rewriting) image(use Use) (string, error) {
	if _, err := reference.ParseNormalizedNamed(use.Reference); err != nil {
		return "", fmt.Errorf("%.200q is neither an earlier stage nor an image's name", use.Reference)
	}
	if !slices.Contains(r.uses, use) {
		r.uses = append(r.uses, use)
	}
	name, err := r.pin(use)
	r.names[name] = true
	return name, err
}

// settings pins the images that are named outside the file.
func (r *rewriting) settings() error {
	for _, key := range text.Keys(r.Contexts) {
		context := r.Contexts[key]
		if image, isImage := strings.CutPrefix(context, imageScheme); isImage {
			name, err := r.image(Use{Reference: image, Platform: r.Platform})
			if err != nil {
				return fmt.Errorf("additional_contexts: %w", err)
			}
			context = imageScheme + name
		}
		// BuildKit looks a context up under one spelling only.
		r.out.Contexts[key], r.out.Contexts[contextName(key)] = context, context
	}
	frontend, rest, _ := strings.Cut(strings.TrimSpace(r.Args[syntaxArg]), " ")
	if frontend == "" {
		return nil
	}
	name, err := r.image(Use{Reference: frontend, IsFrontend: true})
	r.out.Args[syntaxArg] = strings.TrimSpace(name + " " + rest)
	return err
}

func (r *rewriting) syntax(lines []string) error {
	frontend, _, at, found := parser.DetectSyntax([]byte(r.Content))
	if !found {
		return nil
	}
	name, err := r.image(Use{Reference: frontend, IsFrontend: true})
	if line := at[0].Start.Line - 1; line >= 0 {
		key, value, _ := strings.Cut(lines[line], "=")
		lines[line] = key + "=" + strings.Replace(value, frontend, name, 1)
	}
	return err
}

func contextName(name string) string {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return name
	}
	return strings.TrimSuffix(reference.FamiliarString(named), ":latest")
}

// isOwn reports whether a name is that of a stage so far, of a context, or of nothing at all.
func (r *rewriting) isOwn(name string) bool {
	isContext := slices.ContainsFunc(text.Keys(r.Contexts), func(key string) bool { return contextName(key) == contextName(name) })
	return name == "scratch" || isContext || (name != "" && slices.Contains(r.stages, strings.ToLower(name)))
}
