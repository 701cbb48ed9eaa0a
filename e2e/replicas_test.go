package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/rig"
	"github.com/countersign-deploy/countersign/internal/testkit"
)

func TestANewLeaderCarriesOnInMidWave(t *testing.T) {
	t.Parallel()
	for how, end := range map[string]func(*rig.Server){"killed": (*rig.Server).Kill, "stopped": func(s *rig.Server) { s.Stop() }} {
		t.Run(how, func(t *testing.T) {
			r := shop(t, rig.Options{ExternalEtcd: true})
			leader := r.Server
			for range 2 {
				r.Server = r.AddServer()
				r.AddNode()
			}
			r.Ctl("admin", "status").OK("Leader server-1, term 1, with quorum.", "server-3")
			p, latch := inMidRun(t, r, "")

			end(leader)
			latch.release()
			latch.release()
			r.Wait(p).OK()
			for _, node := range r.Nodes {
				testkit.Equal(t, "what ran on "+node.Name, ran(node), "began\nended\n")
			}
			r.Ctl("admin", "status").OK("Leader server-2, term 2, with quorum.")
		})
	}
}

func TestAnInstallationRecoversFromAWipedEtcd(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true})
	r.Server = r.AddServer()
	r.AddNode()
	p, latch := inMidRun(t, r, "")

	r.Etcd.Kill()
	testkit.Must(t, os.RemoveAll(filepath.Join(r.Dir, "etcd")))
	r.Ctl("admin", "status").OK("Changes are blocked: etcd does not answer")
	r.Etcd.Start()
	latch.release()
	latch.release()
	r.Wait(p).OK()
	for _, node := range r.Nodes {
		r.AwaitConnected(node, true)
		testkit.Equal(t, "what ran on "+node.Name, ran(node), "began\nended\n")
	}
	testkit.Equal(t, "the term has risen", r.Query("SELECT term > 1 FROM leadership"), "true")
}
