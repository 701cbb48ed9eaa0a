package mock

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Galaxy is an Ansible Galaxy server, with v3 of the API for collections and v1 for roles. Its lists have one entry a page.
type Galaxy struct {
	*httptest.Server
	t  testing.TB
	mu sync.Mutex
	// versions go by a role's or a collection's name, and archives by their file's.
	versions map[string][]string
	archives map[string][]byte
}

type galaxyObject = map[string]any

// NewGalaxy starts a server with nothing on it.
func NewGalaxy(t testing.TB) *Galaxy {
	g := &Galaxy{t: t, versions: map[string][]string{}, archives: map[string][]byte{}}
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) galaxyObject{
		"GET /api/{$}": func(*http.Request) galaxyObject {
			return galaxyObject{"available_versions": galaxyObject{"v1": "v1/", "v3": "v3/"}}
		},
		"GET /api/v3/collections/{owner}/{name}/versions/{$}":           g.collectionVersions,
		"GET /api/v3/collections/{owner}/{name}/versions/{version}/{$}": g.collection,
		"GET /api/v1/roles/{$}":               g.roles,
		"GET /api/v1/roles/{id}/versions/{$}": g.roleVersions,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if object := answer(r); object != nil {
				_ = json.NewEncoder(w).Encode(object)
			} else {
				http.NotFound(w, r)
			}
		})
	}
	mux.HandleFunc("GET /download/{file}", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(g.archives[r.PathValue("file")]) })
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

// Publish adds a version of a collection, or replaces its archive.
func (g *Galaxy) Publish(collection, version string, dependencies map[string]string, files testkit.Files) {
	namespace, name, _ := strings.Cut(collection, ".")
	manifest, err := json.Marshal(galaxyObject{"collection_info": galaxyObject{
		"namespace": namespace, "name": name, "version": version, "dependencies": dependencies,
	}})
	testkit.Must(g.t, err)
	all := testkit.Files{"MANIFEST.json": string(manifest), "meta/runtime.yml": "requires_ansible: '>=2.12'"}
	maps.Copy(all, files)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, file := range text.Keys(all) {
		testkit.Must(g.t, entries.WriteHeader(&tar.Header{Name: file, Mode: 0o644, Size: int64(len(all[file]))}))
		_, err := entries.Write([]byte(all[file]))
		testkit.Must(g.t, err)
	}
	testkit.Must(g.t, entries.Close())
	testkit.Must(g.t, zipped.Close())
	g.AddVersion(collection, version)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.archives[collection+"-"+version+".tar.gz"] = archive.Bytes()
}

// AddVersion lists a version. The role OWNER.NAME is said to be at github.com/OWNER/ansible-role-NAME.
func (g *Galaxy) AddVersion(name, version string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.versions[name] = append(g.versions[name], version)
}

func (g *Galaxy) page(r *http.Request, name string) (version string, next *string) {
	at, _ := strconv.Atoi(r.FormValue("offset"))
	if at+1 < len(g.versions[name]) {
		next = new(fmt.Sprint(r.URL.Path, "?offset=", at+1))
	}
	return g.versions[name][at], next
}

func (g *Galaxy) collectionVersions(r *http.Request) galaxyObject {
	name := r.PathValue("owner") + "." + r.PathValue("name")
	if g.versions[name] == nil {
		return nil
	}
	version, next := g.page(r, name)
	return galaxyObject{"links": galaxyObject{"next": next}, "data": []galaxyObject{{"version": version}}}
}

func (g *Galaxy) collection(r *http.Request) galaxyObject {
	file := r.PathValue("owner") + "." + r.PathValue("name") + "-" + r.PathValue("version") + ".tar.gz"
	return galaxyObject{"download_url": g.URL + "/download/" + file, "artifact": galaxyObject{"sha256": digest.Of(g.archives[file]).Hex()}}
}

func (g *Galaxy) roles(r *http.Request) galaxyObject {
	owner, name, results := r.FormValue("owner__username"), r.FormValue("name"), []galaxyObject{}
	for id, known := range text.Keys(g.versions) {
		if known == owner+"."+name {
			results = append(results, galaxyObject{"id": id, "github_user": owner, "github_repo": "ansible-role-" + name, "github_branch": "main"})
		}
	}
	return galaxyObject{"results": results}
}

func (g *Galaxy) roleVersions(r *http.Request) galaxyObject {
	id, _ := strconv.Atoi(r.PathValue("id"))
	version, next := g.page(r, text.Keys(g.versions)[id])
	return galaxyObject{"next_link": next, "results": []galaxyObject{{"name": version}}}
}
