package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// BringBack is the second half of an undo, once the files are back. It starts again what the runs took over. If a
// run had succeeded, the kept containers are gone, and it makes them again from their descriptions.
func (n Node) BringBack(ctx context.Context) (undone Undone, err error) {
	u, err := n.loadUndo()
	if err != nil || len(u.Taken) == 0 {
		return undone, err
	}
	taken, err := u.taken()
	if err != nil {
		return undone, err
	}
	r := revival{Node: n, api: n.openAPI(ctx), undo: u, successors: map[string]string{}}
	defer r.api.close()
	var failures []error
	for _, wave := range slices.Backward(stopOrder(taken, ownership.Stack{})) {
		for _, was := range wave {
			if r.isUntouched(ctx, was) {
				continue
			}
			state := ""
			if !was.isUp() {
				state = " (stopped, as it was)"
			}
			switch remade, err := r.revive(ctx, was, u.Taken[slices.Index(idsOf(taken), was.ID)]); {
			case err != nil:
				failures = append(failures, fmt.Errorf("bring back the container %s: %w", was.name(), err))
			case remade:
				undone.Done = append(undone.Done, "made the container "+was.name()+" again"+state)
				undone.Left = append(undone.Left, "the files that "+was.name()+" had outside its mounts")
			default:
				undone.Done = append(undone.Done, "brought back the container "+was.name()+state)
			}
		}
	}
	err = n.updateRecord(func(record *ownership.Stack) { record.Kept = u.Owned.Kept })
	return undone, errors.Join(append(failures, err)...)
}

// revival brings containers back. Each step looks first, so that it can be taken again after a crash.
type revival struct {
	Node
	api  engineAPI
	undo undoRecord
	// successors has the new ID of each container that was made again, for those that refer to it.
	successors map[string]string
}

// isUntouched reports whether a container of the project's own is still there, and runs if it did.
func (r revival) isUntouched(ctx context.Context, was container) bool {
	if was.Config.Labels[ownerLabel] == "" {
		return false
	}
	now, found, _ := r.find(ctx, was) // if that fails, it fails again in revive
	return found && now.ID == was.ID && now.Name == was.Name && now.isUp() == was.isUp()
}

func (r revival) revive(ctx context.Context, was container, described json.RawMessage) (remade bool, err error) {
	networks, err := r.restoreNetworks(ctx, was)
	if err != nil {
		return false, err
	}
	now, found, err := r.find(ctx, was)
	if err == nil && !found {
		if err = r.remake(ctx, was, described); err == nil {
			now, _, err = r.find(ctx, was)
		}
	}
	if err != nil {
		return false, err
	}
	r.successors[was.ID] = now.ID
	if now.Name != was.Name {
		if err := r.tell(ctx, "rename", now.ID, was.name()); err != nil {
			return false, err
		}
	}
	if now.HostConfig.RestartPolicy != was.HostConfig.RestartPolicy {
		policy := map[string]any{"RestartPolicy": was.HostConfig.RestartPolicy}
		if err := r.api.post(ctx, "/containers/"+now.ID+"/update", policy); err != nil {
			return false, err
		}
	}
	return now.ID != was.ID, r.start(ctx, was, now, networks)
}

// start puts the container on its networks and, if it was up, starts it.
func (r revival) start(ctx context.Context, was, now container, networks []network) error {
	if now.isUp() {
		if !now.State.StartedAt.Equal(was.State.StartedAt) {
			return nil // an earlier try has started it
		}
		// The run was cut short as it stopped the container, and the engine may still be at it.
		if err := r.tell(ctx, "stop", now.ID); err != nil {
			return err
		}
	}
	if err := r.reconnect(ctx, was, now, networks); err != nil || !was.isUp() {
		return err
	}
	if err := r.tell(ctx, "start", now.ID); err != nil {
		return err
	}
	if err := r.runHooks(ctx, now.ID, r.definitionByHand(ctx, was).PostStart, 0); err != nil {
		return fmt.Errorf("post_start: %w", err)
	}
	return nil
}

// find returns the container itself, or the one that an earlier try made in its place.
func (r revival) find(ctx context.Context, was container) (container, bool, error) {
	own, candidates, err := r.containers(ctx, was.Config.Labels[projectLabel])
	if was.Config.Labels[ownerLabel] != "" {
		candidates = own
	}
	i := slices.Index(idsOf(candidates), was.ID)
	if i < 0 {
		i = slices.IndexFunc(candidates, func(c container) bool { return c.Name == was.Name })
	}
	if i < 0 {
		return container{}, false, err
	}
	return candidates[i], true, nil
}

// restoreNetworks makes again those of the container's networks that the runs removed, and returns all that there are.
func (r revival) restoreNetworks(ctx context.Context, was container) ([]network, error) {
	existing, err := r.networks(ctx)
	if err != nil {
		return nil, err
	}
	for _, saved := range r.undo.Stacks[was.Config.Labels[projectLabel]].Networks {
		_, used := was.NetworkSettings.Networks[saved.Name]
		if _, exists := networkNamed(existing, saved.Name); exists || !used {
			continue
		}
		if err := r.api.post(ctx, "/networks/create", saved); err != nil {
			// Another network may have taken the addresses that the engine had picked for it.
			if saved.IPAM.Config = nil; r.api.post(ctx, "/networks/create", saved) != nil {
				return nil, err
			}
		}
	}
	return r.networks(ctx)
}

// reconnect joins a stopped container to its networks as they now are. It knows them by IDs that may be gone.
func (r revival) reconnect(ctx context.Context, was, now container, networks []network) error {
	for _, name := range text.Keys(was.NetworkSettings.Networks) {
		current, _ := networkNamed(networks, name)
		joined, attached := now.NetworkSettings.Networks[name]
		if (attached && joined.NetworkID == current.ID) || name == "none" || name == "host" {
			continue
		}
		if attached {
			if err := r.tell(ctx, "network", "disconnect", "--force", name, now.ID); err != nil {
				return err
			}
		}
		settings := was.NetworkSettings.Networks[name]
		settings.NetworkID, settings.IPAddress, settings.GlobalIPv6Address = "", "", ""
		request := map[string]any{"Container": now.ID, "EndpointConfig": settings}
		if err := r.api.post(ctx, "/networks/"+name+"/connect", request); err != nil {
			return err
		}
	}
	return nil
}

func (r revival) remake(ctx context.Context, was container, described json.RawMessage) error {
	for old, successor := range r.successors {
		described = bytes.ReplaceAll(described, []byte(old), []byte(successor))
	}
	// Its image's name may have moved on.
	image := was.Config.Image
	if id, _ := r.imageID(ctx, image); id != was.Image {
		image = was.Image
	}
	request, err := createRequest(was, described, image)
	if err != nil {
		return err
	}
	return r.api.post(ctx, "/containers/create?"+url.Values{"name": {was.name()}}.Encode(), request)
}

// createRequest turns what docker inspect said into a request for the same container, on the same anonymous volumes.
func createRequest(was container, described json.RawMessage, image string) (map[string]any, error) {
	var saved struct{ Config, HostConfig map[string]any }
	decoder := json.NewDecoder(bytes.NewReader(described))
	decoder.UseNumber()
	if err := decoder.Decode(&saved); err != nil {
		return nil, err
	}
	mountVolumes(saved.HostConfig, was.anonymous())
	// The engine gives a container its ID for a host name, and refuses any in another's network.
	if name := fmt.Sprint(saved.Config["Hostname"]); name == fmt.Sprintf("%.12s", was.ID) ||
		strings.HasPrefix(fmt.Sprint(saved.HostConfig["NetworkMode"]), "container:") {
		delete(saved.Config, "Hostname")
	}
	saved.Config["Image"], saved.Config["HostConfig"] = image, saved.HostConfig
	return saved.Config, nil
}

// mountVolumes has a new container get these volumes, by target, in place of new anonymous ones.
func mountVolumes(hostConfig object, volumes map[string]string) {
	rest := maps.Clone(volumes)
	given, _ := hostConfig["Mounts"].([]any)
	for _, entry := range given {
		if m, isMount := entry.(object); isMount {
			if target := path.Clean(fmt.Sprint(m["Target"])); rest[target] != "" {
				m["Source"] = rest[target]
				delete(rest, target)
			}
		}
	}
	for _, target := range text.Keys(rest) {
		given = append(given, object{"Type": "volume", "Source": rest[target], "Target": target})
	}
	hostConfig["Mounts"] = given
}
