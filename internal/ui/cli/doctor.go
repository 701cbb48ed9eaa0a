package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/checkup"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const expiresSoon = 14 * 24 * time.Hour

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the way to the server, the server and its nodes, and name the fixes",
		Example: "  deployctl doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found := a.examine(cmd.Context())
			if a.format == formatJSON {
				_ = a.out.json(found, true)
			} else {
				found.Print(a.proc.Stdout)
			}
			return found.Err()
		},
	}
}

// examine stops at a failure that every later check would only repeat.
func (a *app) examine(ctx context.Context) (found checkup.Findings) {
	c, err := a.chosenContext(ctx)
	if err == nil {
		a.api, err = client.New(c, "")
	}
	if err != nil {
		found.Fail("sign-in", err)
		return found
	}
	if _, err := a.api.SignIn.GetSignIn(ctx, new(deployv1.GetSignInRequest)); err != nil {
		found.Fail("connectivity", err)
		return found
	}
	found.Add("connectivity", checkup.OK, c.Server+" answers", "")
	a.examineCertificate(ctx, &found, c)

	me, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	var health *deployv1.GetHealthResponse
	if err == nil {
		health, err = a.api.Fleet.GetHealth(ctx, new(deployv1.GetHealthRequest))
	}
	if fault.Is(err, fault.DatabaseUnreachable) || fault.Is(err, fault.DatabaseFull) || fault.Is(err, fault.DatabaseReadOnly) {
		found.Fail("database", err)
		return found
	}
	if err != nil {
		found.Fail("sign-in", err)
		return found
	}
	ends := me.GetToken().GetExpiresAt()
	lastsLong := ends.AsTime().Sub(me.GetToken().GetCreatedAt().AsTime()) > 2*expiresSoon
	found.Add("sign-in", checkup.If(lastsLong && ends.AsTime().Sub(a.proc.Now()) < expiresSoon, checkup.Warning),
		fmt.Sprintf("you are %s, and your token expires %s", me.GetUser(), present.Distance(ends, a.proc.Now())),
		"An admin makes another with: deployctl token create "+me.GetUser())
	found.Clock("this machine's", a.proc.Now().Sub(health.GetTime().AsTime()))
	trouble := health.GetDatabaseTrouble()
	found.Add("database", checkup.If(trouble != "", checkup.Failed), cmp.Or(trouble, "PostgreSQL answers"), health.GetDatabaseFix())
	found.Clock("the database's", health.GetDatabaseTime().AsTime().Sub(health.GetTime().AsTime()))
	found.Disk("the server's state folder", health.GetDiskFree(), health.GetDiskSize(), "Make room, or lower git-cache-mib.")
	if off := health.GetNodesOffAuthority(); health.GetFormerAuthority() && off > 0 {
		found.Add("certificate", checkup.Warning, text.Count(off, "node")+" yet to move to the new authority", "Restart every server, and start the agents that are down.")
	} else if health.GetFormerAuthority() {
		found.Add("certificate", checkup.Warning, "every node has moved to the new authority, and a former one is still accepted", "On a server, run: deployd rotate retire-ca")
	}
	if issuer, ssoTrouble := health.GetSsoIssuer(), health.GetSsoTrouble(); issuer != "" {
		found.Add("sso", checkup.If(ssoTrouble != "", checkup.Failed), cmp.Or(ssoTrouble, issuer+" answers"),
			"Check that the provider is up, that the server can reach it, and that oidc-issuer is exactly the issuer that it names.")
	}
	a.examineServers(ctx, &found, trouble)
	a.examineNodes(ctx, &found, c.Org)
	a.examineApps(ctx, &found, c.Org)
	a.examineSecrets(ctx, &found, c.Org)
	return found
}

// examineCertificate looks at what the server, or a proxy before it, really presents.
func (a *app) examineCertificate(ctx context.Context, found *checkup.Findings, c client.Context) {
	u, config, _ := c.Endpoint()
	if u.Scheme == "http" {
		found.Add("certificate", checkup.OK, "none is needed on loopback", "")
		return
	}
	var state *tls.ConnectionState
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.JoinPath("livez").String(), nil)
	if err == nil {
		var res *http.Response
		if res, err = (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}}).Do(req); err == nil {
			state, err = res.TLS, res.Body.Close()
		}
	}
	if err != nil {
		found.Fail("certificate", err)
		return
	}
	ends := state.PeerCertificates[0].NotAfter
	found.Add("certificate", checkup.If(ends.Sub(a.proc.Now()) < expiresSoon, checkup.Warning),
		"the API's is valid until "+ends.Format(time.DateOnly),
		"Replace the files of tls-cert and tls-key. No restart is needed.")
}

func (a *app) examineServers(ctx context.Context, found *checkup.Findings, databaseTrouble string) {
	status, err := a.api.Fleet.GetStatus(ctx, new(deployv1.GetStatusRequest))
	switch {
	case err != nil:
		found.Fail("quorum", err)
	case databaseTrouble != "" && status.GetBlocked() == databaseTrouble:
		// That is told already, and nobody can take a term until it is mended.
	case !status.GetQuorum() || status.GetLeader() == "":
		found.Add("quorum", checkup.Failed, status.GetBlocked(), "Start enough members of etcd for a majority, and check the servers' etcd settings.")
	default:
		found.Add("quorum", checkup.OK, fmt.Sprintf("%s leads, in term %d", status.GetLeader(), status.GetTerm()), "")
		if status.GetBlocked() != "" {
			found.Add("database", checkup.Failed, status.GetBlocked(), "If it was restored from a backup, or has failed over, run: deployctl recover -m WHY")
		}
	}
	for _, s := range status.GetServers() {
		// A balancer keeps us from the server that this is about.
		if s.GetUp() && s.GetDiskFull() && len(status.GetServers()) > 1 {
			found.Add("servers", checkup.Failed, "the disk of "+s.GetName()+" is full", "There, make room in the state folder, or lower git-cache-mib.")
		}
		if !s.GetUp() {
			found.Add("servers", checkup.Warning,
				s.GetName()+" was last seen "+present.Distance(s.GetSeenAt(), a.proc.Now()),
				"There, run: systemctl status deployd")
		} else if s.GetVersion() != status.GetVersion() {
			found.Add("servers", checkup.Warning, fmt.Sprintf("%s runs %s, and the one that answers %s", s.GetName(), s.GetVersion(), status.GetVersion()), "Finish the upgrade.")
		}
	}
}

func (a *app) examineNodes(ctx context.Context, found *checkup.Findings, org string) {
	nodes, _, err := client.Gather(0, (*deployv1.ListNodesResponse).GetNodes, func(token string) (*deployv1.ListNodesResponse, error) {
		return a.api.Fleet.ListNodes(ctx, &deployv1.ListNodesRequest{Org: org, PageSize: pageSize, PageToken: token})
	})
	if err != nil {
		found.Add("nodes", checkup.Warning, fault.From(err).Message, fault.From(err).Hint)
		return
	}
	if len(nodes) == 0 {
		found.Add("nodes", checkup.Warning, "there are none", "Run deployctl pool token create, and on each host: node-agent join TOKEN")
		return
	}
	those := func(matches func(*deployv1.Node) bool) (names []string) {
		for _, n := range slices.DeleteFunc(slices.Clone(nodes), func(n *deployv1.Node) bool { return !matches(n) }) {
			names = append(names, n.GetName())
		}
		return names
	}
	const there = "There, run: node-agent doctor"
	if away := those(func(n *deployv1.Node) bool { return !wire.IsConnected(n) }); away != nil {
		found.Add("nodes", checkup.Warning, "no link from "+present.NodeGroup(away), there)
	} else {
		found.Add("nodes", checkup.OK, text.Count(len(nodes), "node")+", all linked", "")
	}
	if damaged := those(func(n *deployv1.Node) bool { return len(n.GetDamage()) > 0 }); damaged != nil {
		found.Add("nodes", checkup.Warning, "the agent's state is damaged on "+present.NodeGroup(damaged), "There, run: node-agent mend")
	}
	if skewed := those(func(n *deployv1.Node) bool { return n.GetClockSkew() != nil }); skewed != nil {
		found.Add("clock", checkup.Warning, "it is a minute or more out on "+present.NodeGroup(skewed), there)
	}
	if lacking := those(func(n *deployv1.Node) bool { return !facts.Facts(n.GetFacts()).Has(facts.Docker) }); lacking != nil {
		found.Add("docker", checkup.OK, "Compose apps cannot run on "+present.NodeGroup(lacking)+", for lack of Docker", "")
	} else {
		found.Add("docker", checkup.OK, "it is installed on every node", "")
	}
}

func (a *app) examineApps(ctx context.Context, found *checkup.Findings, org string) {
	projects, _, err := client.Gather(0, (*deployv1.ListProjectsResponse).GetProjects, func(token string) (*deployv1.ListProjectsResponse, error) {
		return a.api.Projects.ListProjects(ctx, &deployv1.ListProjectsRequest{Org: org, PageSize: pageSize, PageToken: token})
	})
	if err != nil {
		found.Add("apps", checkup.Warning, fault.From(err).Message, fault.From(err).Hint)
		return
	}
	*found = append(*found, judgeApps(projects)...)
}

func judgeApps(projects []*deployv1.Project) (found checkup.Findings) {
	for _, p := range projects {
		see := "See where and why with: deployctl status " + p.GetName()
		if p.GetUnhealthy() > 0 {
			found.Add("apps", checkup.Warning, p.GetName()+" is unhealthy on "+text.Count(p.GetUnhealthy(), "node"), see)
		}
		for _, s := range present.FailingSchedules(p) {
			found.Add("apps", checkup.Warning, "the scheduled runbook "+s.GetRunbook()+" of "+p.GetName()+" is failing", see)
		}
		for _, state := range p.GetStates() {
			if state.GetSync() == deployv1.Sync_SYNC_DAMAGED {
				found.Add("apps", checkup.Warning, p.GetName()+" has damaged state on "+text.Count(state.GetNodes(), "node"), see)
			}
		}
	}
	if found == nil {
		found.Add("apps", checkup.OK, "no node reports one as unhealthy or damaged", "")
	}
	return found
}
