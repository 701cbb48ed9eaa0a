package stack

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// A deploy looks at containers, volumes, networks and images some forty times, and a docker process for each look would
// take longer than Compose does. So it asks the engine's API first. If that fails it asks docker, which can say why.

// connect has the node's looks go through the engine's API, until hangUp is called.
func (n *Node) connect(ctx context.Context) (hangUp func()) {
	n.quick = n.openLastingAPI(ctx)
	return n.quick.close
}

// containersMatching describes those that pass the filters of docker ps, stopped ones too.
func (api engineAPI) containersMatching(ctx context.Context, filters map[string][]string) ([]container, error) {
	encoded, err := json.Marshal(filters)
	if err != nil {
		return nil, err
	}
	var listed []struct{ ID string }
	query := url.Values{"all": {"true"}, "filters": {string(encoded)}}
	if err := api.get(ctx, "/containers/json?"+query.Encode(), &listed); err != nil {
		return nil, err
	}
	var paths []string
	for _, c := range listed {
		paths = append(paths, "/containers/"+c.ID+"/json")
	}
	return getEach[container](ctx, api, paths)
}

func (api engineAPI) volumes(ctx context.Context) ([]volume, error) {
	var listed struct{ Volumes []struct{ Name string } }
	if err := api.get(ctx, "/volumes", &listed); err != nil {
		return nil, err
	}
	var paths []string
	for _, v := range listed.Volumes {
		paths = append(paths, "/volumes/"+url.PathEscape(v.Name))
	}
	return getEach[volume](ctx, api, paths)
}

// networks are by name, as docker lists them.
func (api engineAPI) networks(ctx context.Context) ([]network, error) {
	var listed []struct{ ID string }
	if err := api.get(ctx, "/networks", &listed); err != nil {
		return nil, err
	}
	var paths []string
	for _, n := range listed {
		paths = append(paths, "/networks/"+n.ID)
	}
	all, err := getEach[network](ctx, api, paths)
	slices.SortFunc(all, func(a, b network) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// describedImage is the part of docker image inspect that a deploy reads.
type describedImage struct {
	ID     string
	Config struct{ Volumes map[string]struct{} }
}

func (api engineAPI) image(ctx context.Context, name string) (described describedImage, err error) {
	err = api.get(ctx, (&url.URL{Path: "/images/" + name + "/json"}).EscapedPath(), &described)
	return described, err
}

// getEach leaves out what has been removed since it was listed.
func getEach[T any](ctx context.Context, api engineAPI, paths []string) (all []T, err error) {
	for _, path := range paths {
		var one T
		switch err := api.get(ctx, path, &one); {
		case errors.Is(err, errNotFound):
		case err != nil:
			return nil, err
		default:
			all = append(all, one)
		}
	}
	return all, nil
}
