//go:build system

package system

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const releaseGuide = "../../docs/guides/release.md"

// The guide's blocks, in order.
const (
	setUpProjects = iota
	planPullRequest
	prepareForStaging
	approveTrain
	promoteTrain
	showStatus
	rollBackTrain
	explainTrain
	guideBlocks
)

var productServices = []string{"db", "api", "web"}

// product is the guide's three services, with a node and an engine for each environment.
type product struct {
	*rig.Rig
	repo                *giteaRepo
	registry            *registry
	staging, production *engine
	home                string
}

func newProduct(t *testing.T) *product {
	t.Helper()
	p := &product{staging: newEngine(t), production: newEngine(t), home: t.TempDir()}
	p.registry, p.Rig = newRegistry(t, p.staging, p.production), rig.New(t, rig.Options{})
	p.Ctl("admin", "node", "label", p.AddNode(p.staging.env()...).Name, "env=staging").OK()
	p.Ctl("admin", "node", "label", p.AddNode(p.production.env()...).Name, "env=prod").OK()
	p.repo = newGitea(t).newRepo("acme", "shop", p.Repo)
	testkit.Files{"forge-token.txt": p.repo.newToken("release"), "registry-password.txt": registryPassword}.WriteTo(t, p.home)
	return p
}

// composeFile is the guide's own, for one service.
func (p *product) composeFile(service string) string {
	file := rig.CodeBlocks(releaseGuide, "yaml")[0]
	return strings.NewReplacer("registry.example.com/shop/api:", p.registry.image(service+"-"), "api", service).Replace(file)
}

// build pushes each service's image, as a pipeline would, and returns their digests.
func (p *product) build(version string) (digests []string) {
	for _, service := range productServices {
		digests = append(digests, p.registry.push(service+"-"+version, version, false))
	}
	return digests
}

// follow runs a block of the guide, with the words in it that stand for the reader's own replaced.
func (p *product) follow(block int, user string, replacements ...string) string {
	p.T.Helper()
	replacements = append(replacements, "https://git.example.com/acme/shop.git", p.repo.address(), "registry.example.com", p.registry.address)
	return p.Follow(rig.Reader{User: user, Home: p.home}, releaseGuide, block, replacements...).OK()
}

var trainID = regexp.MustCompile(`\btr-[a-z2-7]{10}\b`)

// propose runs a block that opens a train, and returns that.
func (p *product) propose(block int, replacements ...string) *deployv1.Train {
	p.T.Helper()
	return p.ShowTrain(&deployv1.Train{Id: trainID.FindString(p.follow(block, "author", replacements...))})
}

// approve gives a train its one approval, and returns its projects in the order that their rollouts began and ended.
func (p *product) approve(train *deployv1.Train) string {
	p.T.Helper()
	p.follow(approveTrain, "reviewer", "TRAIN", train.GetId()+" --digest "+train.GetDigest())
	var order []string
	filter := &deployv1.ReceiptFilter{ProposalId: train.GetId(), Kind: "train.voted,proposal.dispatched,rollout.succeeded"}
	for _, r := range p.Receipts(filter) {
		order = append(order, r.GetProject())
	}
	testkit.Equal(p.T, "the approvals, and three members' beginnings and ends", len(order), 1+2*len(productServices))
	return strings.Join(order[1:], " ")
}

// runs returns the version inside each service's container, and whether the API has the pull request's change.
func runs(e *engine, suffix string) string {
	var versions []string
	for _, service := range productServices {
		versions = append(versions, e.read(containerOf(e, service+suffix), "/version"))
	}
	changed := strings.Contains(e.inspect(containerOf(e, "api"+suffix), "{{.Config.Env}}"), "CHECKOUT=new")
	return fmt.Sprint(strings.Join(versions, " "), ", changed: ", changed)
}

func containerOf(e *engine, stack string) string {
	return e.docker("ps", "--quiet", "--filter", "label=com.docker.compose.project="+stack)
}

func TestAReleaseGoesFromAPullRequestToProductionAndBack(t *testing.T) {
	t.Parallel()
	testkit.Equal(t, "the guide's blocks", len(rig.CodeBlocks(releaseGuide, "sh")), guideBlocks)
	p := newProduct(t)
	files := testkit.Files{}
	for _, service := range productServices {
		files[service+"/compose.yaml"], files[service+"/deploy.yaml"] = p.composeFile(service), quick
	}
	p.repo.push("main", files)
	p.follow(setUpProjects, "admin")
	p.repo.addWebhook(p.Rig, "api", "pull_request")
	p.build("1.4.1")
	earlier := p.propose(prepareForStaging, "1.4.2", "1.4.1")
	p.approve(earlier)
	p.approve(p.propose(promoteTrain, "TRAIN", earlier.GetId()))

	head := p.repo.push("checkout", testkit.Files{"api/compose.yaml": p.composeFile("api") + "    environment: {CHECKOUT: new}\n"})
	comment := p.repo.awaitComment(p.repo.openPullRequest("acme", "checkout"), "api", head[:10])
	testkit.Contains(t, comment, "api/compose.yaml")
	testkit.Equal(t, "the comment has the file's content", strings.Contains(comment, "CHECKOUT"), false)
	testkit.Contains(t, p.follow(planPullRequest, "author"), "CHECKOUT: new")

	merged, digests := p.repo.merge("checkout"), p.build("1.4.2")
	staging := p.propose(prepareForStaging)
	p.repo.awaitStatus(merged, "api", "pending")
	testkit.Equal(t, "the order", p.approve(staging), "db db api api web web")
	testkit.Equal(t, "staging", runs(p.staging, ""), "1.4.2 1.4.2 1.4.2, changed: true")
	testkit.Equal(t, "production", runs(p.production, "-prod"), "1.4.1 1.4.1 1.4.1, changed: false")
	p.repo.awaitStatus(merged, "api", "success")

	p.Ctl("author", "prepare", "db-prod", "api-prod", "web-prod", "--version", "1.4.2").Exits(3, "[not_promoted]")
	p.registry.push("api-1.4.2", "rebuilt", false)
	production := p.propose(promoteTrain, "TRAIN", staging.GetId())
	testkit.Equal(t, "the order", p.approve(production), "db-prod db-prod api-prod api-prod web-prod web-prod")
	testkit.Equal(t, "production", runs(p.production, "-prod"), "1.4.2 1.4.2 1.4.2, changed: true")
	testkit.Equal(t, "projects whose status has the version", strings.Count(p.follow(showStatus, "author"), "1.4.2") >= 6, true)
	p.repo.awaitStatus(merged, "api-prod", "success")

	back := p.propose(rollBackTrain, "TRAIN", production.GetId())
	testkit.Equal(t, "the order", p.approve(back), "web-prod web-prod api-prod api-prod db-prod db-prod")
	testkit.Equal(t, "production", runs(p.production, "-prod"), "1.4.1 1.4.1 1.4.1, changed: false")
	testkit.Equal(t, "staging", runs(p.staging, ""), "1.4.2 1.4.2 1.4.2, changed: true")

	testkit.Contains(t, p.follow(explainTrain, "admin", "TRAIN", production.GetId()), "author", "reviewer", "api-prod", "1.4.2")
	testkit.Contains(t, p.Ctl("admin", "audit", "list", "--proposal", production.GetId(), "-o", "json").OK(), digests...)
	p.Ctl("admin", "audit", "verify").OK()
}
