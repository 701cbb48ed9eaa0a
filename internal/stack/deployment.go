package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/text"
)

// Deployment is one stack on one node.
type Deployment struct {
	Node
	Stack  Stack
	Images []Image
	// Env overrides Vars. It may hold secrets, so it is written to no file.
	Vars, Env map[string]string
	// Restart has Up also restart the services that it would leave alone.
	Restart bool
	// Wait bounds the time to become healthy. Settle is how long a container with no health check must stay up.
	Wait, Settle time.Duration
}

func (d Deployment) imageOf(service string) string {
	i := slices.IndexFunc(d.Images, func(image Image) bool { return image.Service == service })
	if i < 0 {
		return ""
	}
	if loaded := d.Images[i].loadedName(); d.Images[i].Digest != "" && d.brought()[loaded] {
		return loaded
	}
	return d.Images[i].NameIn(d.NameOf(d.Stack))
}

// version goes into a label. Compose's own hash leaves out the content of mounted
// files, so this is what has it recreate a service when only those have changed.
func (d Deployment) version(s Service) string {
	sum := digest.NewWriter()
	fmt.Fprintln(sum, s.Definition, s.Files, d.imageOf(s.Name))
	for _, name := range s.Reads {
		fmt.Fprintf(sum, "%q %q\n", d.Vars[name], d.Env[name])
	}
	for _, name := range s.HostFiles {
		_, _ = digest.CopyFile(sum, name) // Compose reports a missing one
	}
	return sum.Digest().Hex()
}

// survey compares the containers with the stack.
type survey struct {
	all []container
	// surplus are those of services that were removed, renamed or left out by the profiles.
	surplus []container
	// pending are the services that are not yet as they should be.
	pending []string
	// restarting are the others, if they are to be restarted.
	restarting []string
}

func (d Deployment) survey(ctx context.Context) (s survey, err error) {
	if s.all, err = d.containers(ctx, d.Stack); err != nil {
		return s, err
	}
	s.surplus = slices.DeleteFunc(slices.Clone(s.all), func(c container) bool {
		return slices.ContainsFunc(d.Stack.Services, func(service Service) bool { return service.Name == c.service() })
	})
	for _, service := range d.Stack.Services {
		// An image that is not pinned can change under its name.
		image, _ := d.imageID(ctx, d.imageOf(service.Name))
		own, version := ofService(s.all, service.Name), d.version(service)
		if len(own) != service.Replicas || slices.ContainsFunc(own, func(c container) bool {
			waiting, err := judge(c, service, c.RestartCount, time.Now(), 0)
			return c.Config.Labels[versionLabel] != version || c.Image != image || waiting != "" || err != nil
		}) {
			s.pending = append(s.pending, service.Name)
		} else if d.Restart && slices.ContainsFunc(own, func(c container) bool { return c.State.Status == "running" }) {
			s.restarting = append(s.restarting, service.Name)
		}
	}
	return s, nil
}

func ofService(all []container, service string) []container {
	return slices.DeleteFunc(slices.Clone(all), func(c container) bool { return c.service() != service })
}

// NeedsUp words what is to be done about containers that are missing, outdated, unwell or surplus. A job that has finished well is none of these.
func (d Deployment) NeedsUp(ctx context.Context) (string, error) {
	s, err := d.survey(ctx)
	return strings.Join(slices.Concat(word("up", s.pending), word("restart", s.restarting), word("remove", servicesOf(s.surplus))), "; "), err
}

func word(verb string, services []string) []string {
	if len(services) == 0 {
		return nil
	}
	return []string{verb + " " + text.List(services)}
}

func servicesOf(containers []container) (names []string) {
	for _, c := range containers {
		names = append(names, c.service())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Up changes the services that need it, and waits until all are well. Stage has fetched the images.
func (d Deployment) Up(ctx context.Context) error {
	before, err := d.survey(ctx)
	if err != nil {
		return err
	}
	compose, err := d.composeIn(ctx, d.Root)
	if err != nil {
		return err
	}
	// First, since a renamed service may need the port of its old self.
	if err := d.remove(ctx, before.surplus); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, d.Wait, errTimeUp)
	defer cancel()
	var upErr error
	if len(before.pending) > 0 {
		// Only these are named, since Compose runs a finished job again for any service that waits for it.
		upErr = compose(ctx, append([]string{"up", "--detach", "--no-build", "--pull", "never", "--"}, d.Stack.WithFollowers(before.pending)...)...)
	}
	if len(before.restarting) > 0 && upErr == nil {
		upErr = compose(ctx, append([]string{"restart", "--no-deps", "--"}, before.restarting...)...)
	}
	switch {
	case errors.Is(upErr, errTimeUp):
		return fmt.Errorf("compose up did not finish in %s", text.Duration(d.Wait))
	case upErr != nil:
		return fmt.Errorf("compose up: %w", upErr)
	}
	return d.awaitWell(ctx, before.all)
}

// remove never takes volumes along.
func (n Node) remove(ctx context.Context, containers []container) error {
	for _, c := range containers {
		for _, verb := range []string{"stop", "rm"} {
			if _, err := n.ask(ctx, verb, c.ID); err != nil {
				return err
			}
		}
		n.Note("removed service " + c.service())
	}
	return nil
}

// NeedsDown words the removal of the stack's containers, if it has any.
func (d Deployment) NeedsDown(ctx context.Context) (string, error) {
	all, err := d.containers(ctx, d.Stack)
	return strings.Join(word("remove", servicesOf(all)), ""), err
}

// Down removes the stack's containers and networks. It goes by their labels, and reads no Compose file.
func (d Deployment) Down(ctx context.Context) error {
	compose, err := d.composeProgram(ctx)
	if err != nil {
		return err
	}
	// With no file of its own to read, Compose would look for one in the folders above.
	empty := filepath.Join(d.WorkDir, "compose.empty.yaml")
	if err := os.WriteFile(empty, []byte("services: {}\n"), 0o600); err != nil {
		return err
	}
	return d.do(ctx, append(compose, "--project-name", d.NameOf(d.Stack), "--file", empty, "down", "--remove-orphans")...)
}
