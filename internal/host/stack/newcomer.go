package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// object is JSON of the engine's API. It is passed on with all the fields that we do not know.
type object = map[string]any

// newcomer is a new container of a start-first service. Docker answers for a service with every container that runs,
// well or not, so it starts without the service's names.
type newcomer struct {
	name   string
	number int
	// volumes are the anonymous ones of its forerunner, by target.
	volumes map[string]string
	// withheld has, by network, the endpoint that Compose asked for.
	withheld map[string]object
}

// startHidden has Compose make and start the container, so that it is exactly what Compose would have made. Compose
// is shown an engine on which the service has no container yet.
func (u update) startHidden(ctx context.Context, number int) (newcomer, error) {
	name := u.service.Name
	one := newcomer{
		name: replicaName(u.name(), name, number, incoming), number: number,
		volumes: u.volumes[number], withheld: map[string]object{},
	}
	own, _, err := u.containers(ctx, u.name())
	if err != nil {
		return one, err
	}
	var amending sync.Mutex
	host, closeView, err := u.serveView(ctx, view{stack: u.name(), hidden: idsOf(ofService(own, name)), amend: func(r *http.Request) error {
		amending.Lock()
		defer amending.Unlock()
		return one.amend(r, replicaName(u.name(), name, 1, serving))
	}})
	if err != nil {
		return one, err
	}
	defer closeView()
	err = u.files.onEngine(host).run(ctx,
		"up", "--no-build", "--pull", "never", "--detach", "--no-recreate", "--no-deps", "--scale", name+"=1", "--", name)
	return one, err
}

// amend changes the calls by which Compose makes the container, which it takes for the first replica.
func (n newcomer) amend(r *http.Request, firstName string) error {
	creates := strings.HasSuffix(r.URL.Path, "/containers/create")
	connects := strings.Contains(r.URL.Path, "/networks/") && path.Base(r.URL.Path) == "connect"
	if r.Method != http.MethodPost || (!creates && !connects) {
		return nil
	}
	var body object
	decoder := json.NewDecoder(r.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return err
	}
	if creates {
		query := r.URL.Query()
		query.Set("name", n.name)
		r.URL.RawQuery = query.Encode()
		objectAt(body, "Labels")[numberLabel] = strconv.Itoa(n.number)
		mountVolumes(objectAt(body, "HostConfig"), n.volumes)
		endpoints := objectAt(objectAt(body, "NetworkingConfig"), "EndpointsConfig")
		for network := range endpoints {
			n.withhold(network, objectAt(endpoints, network), firstName)
		}
	} else {
		n.withhold(path.Base(path.Dir(r.URL.Path)), objectAt(body, "EndpointConfig"), firstName)
	}
	encoded, err := json.Marshal(body)
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(encoded)), int64(len(encoded)), nil
	return err
}

func objectAt(parent object, key string) object {
	child, _ := parent[key].(object)
	if child == nil {
		child = object{}
		parent[key] = child
	}
	return child
}

// withhold takes the aliases off an endpoint. Compose also makes one of the container's name. That is dropped for
// good, since it would stay with the container when the name moves on.
func (n newcomer) withhold(network string, endpoint object, containerName string) {
	aliases, _ := endpoint["Aliases"].([]any)
	delete(endpoint, "Aliases")
	if aliases = filter(aliases, func(alias any) bool { return alias != containerName }); aliases != nil {
		n.withheld[network] = maps.Clone(endpoint)
		n.withheld[network]["Aliases"] = aliases
	}
}

// errMoved means that a container came back to a network at another address, where its program may not listen.
var errMoved = errors.New("its address has changed")

// reveal gives the container the service's names. Docker can do so only as it joins a network, so it leaves each and
// joins again. It gets the lowest free address, which is its own unless another container has just ended.
func (u update) reveal(ctx context.Context, n newcomer, mustKeepAddress bool) (after container, err error) {
	api := u.openAPI(ctx)
	defer api.close()
	var before container
	if err := api.get(ctx, "/containers/"+n.name+"/json", &before); err != nil {
		return after, err
	}
	// Once requests can come in, it must not be cut off from its database.
	networks, fronts := text.Keys(n.withheld), u.config.frontNetworks()
	isFront := func(name string) bool { return slices.Contains(fronts, name) }
	for _, network := range slices.Concat(filter(networks, func(name string) bool { return !isFront(name) }), filter(networks, isFront)) {
		if err := api.post(ctx, "/networks/"+network+"/disconnect", object{"Container": before.ID}); err != nil {
			return after, fmt.Errorf("take %s off the network %s: %w", n.name, network, err)
		}
		if err := api.post(ctx, "/networks/"+network+"/connect", object{"Container": before.ID, "EndpointConfig": n.withheld[network]}); err != nil {
			return after, fmt.Errorf("put %s on the network %s: %w", n.name, network, err)
		}
	}
	if err := api.get(ctx, "/containers/"+before.ID+"/json", &after); err != nil {
		return after, err
	}
	if maps.Equal(before.addresses(), after.addresses()) {
		return after, nil
	}
	if mustKeepAddress {
		return after, errMoved
	}
	u.Note("the new container of service " + u.service.Name + " has another address than it started with")
	return after, nil
}

func (c container) addresses() map[string][2]string {
	found := map[string][2]string{}
	for name, e := range c.NetworkSettings.Networks {
		found[name] = [2]string{e.IPAddress, e.GlobalIPv6Address}
	}
	return found
}

// frontNetworks are those on which a proxy is likely to be.
func (c config) frontNetworks() (names []string) {
	for _, n := range c.Networks {
		if n.External {
			names = append(names, n.Name)
		}
	}
	for _, s := range c.Services {
		for key := range s.Networks {
			if len(s.Ports) > 0 {
				names = append(names, c.Networks[key].Name)
			}
		}
	}
	return names
}
