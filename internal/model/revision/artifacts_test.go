package revision

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func TestWhichArtifactsHaveRunBefore(t *testing.T) {
	image := func(service, reference string, sum digest.Digest) Uses {
		return ImageUses([]plan.Image{{Service: service, Reference: reference, Digest: sum}})
	}
	build := func(sum digest.Digest, bases ...plan.Base) Uses {
		return ImageUses([]plan.Image{{Service: "web", BuiltBy: "web", Build: sum, Bases: bases}})
	}
	download := func(u Use, name string, sum digest.Digest) Uses {
		u.Artifact, u.By = Artifact{DownloadArtifact, name, sum}, "get"
		return Uses{u}
	}
	base := plan.Base{Reference: "alpine", Digest: "1"}
	for name, c := range map[string]struct {
		was, is          Uses
		beyond, unproven int
	}{
		"the same":               {image("web", "a", "1"), image("web", "a", "1"), 0, 0},
		"a moved tag":            {image("web", "a", "1"), image("web", "a", "2"), 1, 1},
		"another service's":      {image("db", "a", "1"), image("web", "a", "1"), 1, 1},
		"fewer":                  {image("web", "a", "1"), nil, 0, 0},
		"left to the nodes":      {image("web", "a", ""), image("web", "a", ""), 0, 1},
		"pinned only here":       {image("web", "a", ""), image("web", "a", "1"), 1, 1},
		"the same build":         {build("1", base), build("1", base), 0, 0},
		"other args":             {build("1", base), build("2", base), 1, 1},
		"a base that is unknown": {build("1"), build("1", base), 1, 1},
		"from a mirror":          {download(Use{}, "a", "1"), download(Use{}, "b", "1"), 0, 0},
		"may not have run":       {download(Use{Doubtful: true}, "a", "1"), download(Use{}, "a", "1"), 0, 1},
		"a secret checksum":      {download(Use{Asked: "x"}, "a", ""), download(Use{Asked: "x"}, "a", ""), 0, 1},
		"another secret one":     {download(Use{Asked: "x"}, "a", ""), download(Use{Asked: "y"}, "a", ""), 1, 1},
	} {
		testkit.Equal(t, name+": new", len(c.is.Beyond(c.was)), c.beyond)
		testkit.Equal(t, name+": unproven", len(c.is.Unproven(c.was)), c.unproven)
	}
}

func TestAListHasEachArtifactOnce(t *testing.T) {
	uses := ImageUses([]plan.Image{
		{Service: "web", Reference: "a", Digest: "1"}, {Service: "worker", Reference: "a", Digest: "1"},
		{Service: "job", BuiltBy: "job", Build: "2", Bases: []plan.Base{{Reference: "a", Digest: "1"}}},
	})
	uses = append(uses, Use{Artifact: Artifact{DownloadArtifact, "y", "3"}}, Use{Artifact: Artifact{DownloadArtifact, "x", "3"}})
	testkit.Equal(t, "the list", fmt.Sprint(uses.List()), "[{base a 1} {build job 2} {download x 3} {image a 1}]")
}

func TestAVersionIsInTheDigestAndTooNewForTheFirstAgents(t *testing.T) {
	r := Revision{Plan: plan.Plan{Rollout: plan.DefaultRollout}}
	without, err := r.Encode()
	testkit.Must(t, err)
	testkit.Equal(t, "an empty one is written", strings.Contains(string(without), "version"), false)
	r.Version = "1.4.2"
	with, err := r.Encode()
	testkit.Must(t, err)
	testkit.Contains(t, string(with), `"version":"1.4.2"`)
	testkit.Equal(t, "what old agents lack", fmt.Sprint(r.NewerThanFirstRelease()), "[--version]")

	for version, valid := range map[string]bool{
		"1.4.2-rc.1+build_7": true, strings.Repeat("a", 128): true, strings.Repeat("a", 129): false,
		"-x": false, "..": false, "a/b": false, "a b": false, "$(x)": false, "<!here>": false, "1\n": false,
	} {
		testkit.Equal(t, version, CheckVersion(version) == nil, valid)
	}
}
