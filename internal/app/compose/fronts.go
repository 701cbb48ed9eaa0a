package compose

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// front is a proxy of the stack, as far as the release shows its configuration.
type front struct {
	service string
	// nginx and haproxy are the text of all its files for that program, without comments.
	nginx, haproxy string
}

var comment = regexp.MustCompile(`(?m)(^|[\s;{}])#.*`)

// add goes by where the container has the file.
func (f *front) add(target, content string) {
	switch content = comment.ReplaceAllString(content, "$1") + "\n"; {
	case strings.Contains(target, "haproxy"):
		f.haproxy += content
	case isProxyConfig(target):
		f.nginx += content
	}
}

var proxyConfigPath = regexp.MustCompile(`/etc/(nginx|haproxy)|/nginx/conf|/openresty/.*conf`)

func isProxyConfig(target string) bool { return proxyConfigPath.MatchString(target) }

// frontsOf finds the proxies among the services. What it cannot read it leaves out, and then nothing is promised.
func (r *reading) frontsOf(project *types.Project) []front {
	fronts := []front{}
	for _, name := range project.ServiceNames() {
		s, f := project.Services[name], front{service: name}
		for _, c := range s.Configs {
			if config := project.Configs[c.Source]; isProxyConfig(c.Target) {
				f.add(c.Target, config.Content+r.textUnder(config.File))
			}
		}
		for _, v := range s.Volumes {
			if v.Type == types.VolumeTypeBind && isProxyConfig(v.Target) {
				f.add(v.Target, r.textUnder(v.Source))
			}
		}
		if s.Build != nil {
			r.addCopied(&f, s.Build)
		}
		if f.nginx+f.haproxy != "" {
			fronts = append(fronts, f)
		}
	}
	return fronts
}

var copyLine = regexp.MustCompile(`(?mi)^\s*(?:COPY|ADD)\s+(?:--(?:ch|link)\S*\s+)*(\S+)\s+(\S+)\s*$`)

// addCopied adds the configuration that a Dockerfile puts into the image.
func (r *reading) addCopied(f *front, build *types.BuildConfig) {
	dockerfile := build.DockerfileInline
	if dockerfile == "" {
		dockerfile = r.textUnder(path.Join(build.Context, cmp.Or(build.Dockerfile, "Dockerfile")))
	}
	for _, line := range copyLine.FindAllStringSubmatch(dockerfile, -1) {
		if source, target := line[1], line[2]; isProxyConfig(target) {
			f.add(target, r.textUnder(path.Join(build.Context, source)))
		}
	}
}

// textUnder returns a file of the release, or the files in a folder of it that a proxy would include.
func (r *reading) textUnder(onDisk string) string {
	source, inside := strings.CutPrefix(path.Clean(onDisk), r.root+"/")
	if !inside {
		return ""
	}
	var files []release.File
	if file, found := r.Draft.Stat(source); found {
		files = append(files, file)
	} else if part, err := r.Draft.Narrow(source); err == nil {
		files = slices.DeleteFunc(slices.Clone(part.Files), func(f release.File) bool {
			return !slices.Contains([]string{".conf", ".cfg", ".template", ""}, path.Ext(f.Path))
		})
	}
	var all strings.Builder
	for _, file := range files {
		if content, err := r.Draft.Read(file, yamlfile.MaxSize); err == nil {
			all.Write(append(content, '\n'))
		}
	}
	return all.String()
}

// judgeFronts reports whether the stack's proxies leave each old container before it stops. The obstacles are those
// that would go on asking it afterwards.
func (r *reading) judgeFronts(project *types.Project, s types.ServiceConfig) (followed bool, found []obstacle) {
	var replicas []string
	for number := range s.GetScale() {
		replicas = append(replicas, fmt.Sprintf("%s-%s-%d", r.Name, s.Name, number+1))
	}
	if r.fronts == nil {
		r.fronts = r.frontsOf(project)
	}
	names := namesOf(s)
	asksForService := isRoutedByLabels(s)
	for _, f := range r.fronts {
		// One that is restarted after the service asks again then, and the review says that it is down.
		if f.service == s.Name || project.Services[f.service].DependsOn[s.Name].Restart {
			continue
		}
		if why := nginxLag(f.nginx, slices.Concat(names, replicas), r.Handover); why != "" {
			found = append(found, obstacle{
				why:     fmt.Sprintf("nginx in service %s would keep the old container's address, and fail every request, as %s", f.service, why),
				instead: nginxAdvice(s.Name, replicas),
			})
		}
		asksFor := func(name string) bool { return nginxAsksFor(f.nginx, name) || haproxyAsksFor(f.haproxy, name) }
		looksAgain := strings.Contains(f.haproxy, "resolvers") || nginxResolver.MatchString(f.nginx)
		followed = followed || (looksAgain && !slices.ContainsFunc(replicas, func(name string) bool { return !asksFor(name) }))
		asksForService = asksForService || slices.ContainsFunc(names, asksFor)
	}
	return followed && !asksForService, found
}

// namesOf returns the names that Docker answers for with all of a service's containers.
func namesOf(s types.ServiceConfig) []string {
	names := []string{s.Name}
	for _, key := range text.Keys(s.Networks) {
		if n := s.Networks[key]; n != nil {
			names = append(names, n.Aliases...)
		}
	}
	return names
}

// isRoutedByLabels is true of what Traefik, caddy-docker-proxy or nginx-proxy sends requests to until it has stopped.
func isRoutedByLabels(s types.ServiceConfig) bool {
	_, hasHost := s.Environment["VIRTUAL_HOST"]
	return hasHost || slices.ContainsFunc(text.Keys(s.Labels), func(key string) bool {
		return strings.HasPrefix(key, "traefik.http.") || strings.HasPrefix(key, "traefik.tcp.") || strings.HasPrefix(key, "caddy")
	})
}

var haproxyServer = regexp.MustCompile(`(?m)^\s*(?:server\s+\S+|server-template\s+\S+\s+\S+)\s+([^\s:]+)`)

func haproxyAsksFor(config, name string) bool {
	return slices.ContainsFunc(haproxyServer.FindAllStringSubmatch(config, -1), func(line []string) bool { return line[1] == name })
}
