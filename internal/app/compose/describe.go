package compose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/app/ciphertext"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// describe fills in the result from the loaded project.
func (r *reading) describe(project *types.Project) error {
	if len(project.Services) == 0 {
		return r.noServices(project)
	}
	if err := r.checkNames(project); err != nil {
		return err
	}
	// All at once, since each time that the release grows costs a visit to git.
	var needed []string
	for _, name := range project.ServiceNames() {
		for _, u := range usesOf(project, project.Services[name]) {
			source, inside, err := r.place(name, u)
			if err != nil {
				return err
			}
			if inside {
				needed = append(needed, source)
			}
		}
	}
	if err := r.Draft.Need(needed...); err != nil {
		return err
	}
	if err := r.takeImports(project); err != nil {
		return err
	}
	r.noteUnread()

	r.Result.Stack.Name = r.Name
	volumes, networks := map[string]bool{}, map[string]bool{}
	for _, name := range project.ServiceNames() {
		config := project.Services[name]
		service, err := r.service(project, config)
		if err != nil {
			return err
		}
		r.Result.Stack.Services = append(r.Result.Stack.Services, service)
		if err := r.noteDeliveries(project, config); err != nil {
			return err
		}
		r.warnOfHostAccess(project, config)
		r.warnOfSecretArguments(name)
		if slices.ContainsFunc(config.Volumes, keepsData) {
			r.Result.StatefulServices = append(r.Result.StatefulServices, name)
		}
		for _, v := range config.Volumes {
			r.Result.HasOwnStorage = r.Result.HasOwnStorage || (keepsData(v) && !r.mountsRepository(service, v.Target))
			volumes[v.Source] = volumes[v.Source] || v.Type == types.VolumeTypeVolume
		}
		for key := range config.Networks {
			networks[key] = true
		}
	}
	for _, key := range text.Keys(project.Volumes) {
		if v := project.Volumes[key]; volumes[key] {
			r.Result.Stack.Volumes = append(r.Result.Stack.Volumes, r.resource(key, v.Name, bool(v.External)))
		}
	}
	for _, key := range text.Keys(networks) {
		r.Result.Stack.Networks = append(r.Result.Stack.Networks, r.resource(key, project.Networks[key].Name, bool(project.Networks[key].External)))
	}
	if err := r.describeNetworks(project); err != nil {
		return err
	}
	r.Result.Stack.LateKeys = lateKeys(project, text.Keys(networks))
	return r.images(project)
}

func (r *reading) noServices(project *types.Project) error {
	profiles := slices.Compact(slices.Sorted(slices.Values(project.AllServices().GetProfiles())))
	if len(profiles) == 0 {
		return r.errorAt(r.order, []string{"services"}, "the stack has no service")
	}
	return r.errorAt(r.order, []string{"services"}, "the stack has no service that its profiles enable. Its services have the profiles: %s",
		strings.Join(profiles, ", ")).
		WithHint("Choose with --var COMPOSE_PROFILES=%s, with commas between several. Or put that in .env, or list them as profiles in the compose task.", profiles[0])
}

// lateKeys finds the keys that a node's Compose may be too old for, in the services and in the networks that they use.
func lateKeys(project *types.Project, networks []string) (keys []plan.LateKey) {
	hasOptions := func(device types.DeviceRequest) bool { return len(device.Options) > 0 }
	for _, s := range project.Services {
		if s.Deploy != nil && s.Deploy.Resources.Reservations != nil && slices.ContainsFunc(s.Deploy.Resources.Reservations.Devices, hasOptions) {
			keys = []plan.LateKey{plan.DeviceOptions}
		}
	}
	if slices.ContainsFunc(networks, func(key string) bool { return len(project.Networks[key].Ipam.Options) > 0 }) {
		keys = append(keys, plan.IPAMOptions)
	}
	return keys
}

func keepsData(v types.ServiceVolumeConfig) bool {
	// Being able to write to a socket keeps no data.
	isStorage := v.Type == types.VolumeTypeVolume || (v.Type == types.VolumeTypeBind && !strings.HasSuffix(v.Source, ".sock"))
	return isStorage && !v.ReadOnly
}

func (r *reading) mountsRepository(s plan.Service, target string) bool {
	return slices.ContainsFunc(s.Mounts, func(m plan.Mount) bool { return m.Target == target && r.isThere(m.Source) })
}

// checkNames finds a profile or a one-shot service that is misspelt.
func (r *reading) checkNames(project *types.Project) error {
	all := project.AllServices()
	profiles := slices.Sorted(slices.Values(all.GetProfiles()))
	for _, profile := range r.Result.Stack.Profiles {
		if profile != "*" && !slices.Contains(profiles, profile) {
			r.warn(warning.New(warning.UnknownProfile, profile, "No service has the profile %q%s", profile, cmp.Or(text.Suggest(profile, profiles), ".")))
		}
	}
	if r.OneShot != nil {
		for _, name := range *r.OneShot {
			if _, ok := all[name]; !ok {
				return fault.New(fault.InvalidApp, "one_shot: there is no service %q%s", name, text.Suggest(name, text.Keys(all)))
			}
		}
	}
	return nil
}

func (r *reading) resource(key, name string, external bool) plan.Resource {
	if name == r.Name+"_"+key && !external {
		name = ""
	}
	return plan.Resource{Key: key, Name: name, External: external}
}

func (r *reading) service(project *types.Project, config types.ServiceConfig) (plan.Service, error) {
	s := plan.Service{
		Name: config.Name, Replicas: config.GetScale(), OneShot: r.isOneShot(config),
		Platform: config.Platform, ContainerName: config.ContainerName, StartFirst: r.startFirstOf(project, config),
	}
	for _, port := range config.Ports {
		s.Ports = append(s.Ports, fmt.Sprintf("%d/%s", port.Target, cmp.Or(port.Protocol, "tcp")))
	}
	s.Ports = slices.Compact(slices.Sorted(slices.Values(s.Ports)))

	for _, name := range text.Keys(config.DependsOn) {
		sharesVolumes := slices.ContainsFunc(config.VolumesFrom, func(from string) bool { return strings.HasPrefix(from+":", name+":") })
		if config.DependsOn[name].Restart || sharesVolumes {
			s.Follows = append(s.Follows, name)
		}
	}
	if err := r.checkPassedOn(config); err != nil {
		return s, err
	}

	var mounted []string
	var settings []map[string]string
	for _, u := range usesOf(project, config) {
		source, inside, _ := r.place(config.Name, u)
		switch {
		case u.key == "build":
		case !inside && u.isSettings():
			s.HostFiles = append(s.HostFiles, u.path)
		case !inside:
		case u.isSettings():
			values, err := r.settingsFile(config, u, source, settings, len(s.HostFiles) > 0)
			if err != nil {
				return s, err
			}
			settings = append(settings, values)
		case u.key != "volumes" && !r.has(source) && (u.role() == SeccompProfile || !r.isThere(source)):
			return s, r.missing(config.Name, u, source)
		default:
			mounted = append(mounted, source)
			if u.key == "volumes" {
				resolved, _ := r.Draft.Resolve(source)
				named, _ := filepath.Rel(r.onDisk(r.projectDir), u.path)
				s.Mounts = append(s.Mounts, plan.Mount{Source: resolved, Named: named, Target: u.target, Writable: u.writable})
				r.warnIfMissingFile(config.Name, u, source)
			}
		}
	}
	definition := definitionOf(project, config, settings)
	if reads := r.hiddenReadsOf(config); len(reads) > 0 {
		definition = append(definition, reads)
	}
	var err error
	if s.Definition, err = r.hash(definition); err != nil {
		return s, err
	}
	if s.Files, err = r.hashFiles(mounted...); err != nil {
		return s, err
	}
	err = r.addMountedImports(&s, mounted)
	return s, err
}

// isOneShot goes by what Compose files use to say so, unless deploy.yaml lists them.
func (r *reading) isOneShot(config types.ServiceConfig) bool {
	if r.services.awaited[config.Name] {
		return true
	}
	if r.OneShot != nil {
		return slices.Contains(*r.OneShot, config.Name)
	}
	return config.Restart == types.RestartPolicyNo && len(config.Ports)+len(config.Expose) == 0 && config.HealthCheck == nil
}

func (r *reading) has(name string) bool {
	part, err := r.Draft.Narrow(name)
	return err == nil && len(part.Files) > 0
}

func (r *reading) missing(service string, u use, source string) error {
	refused := r.serviceError(service, u.key, "the repository has no %s", source)
	if u.role() == SeccompProfile {
		return refused.WithHint("Commit it, so that an approver can read it.")
	}
	return r.lacking(refused, source)
}

// warnIfMissingFile is for a mount that is no data folder, where Docker would make an empty folder.
func (r *reading) warnIfMissingFile(service string, u use, source string) {
	if !r.isThere(source) && (!u.writable || path.Ext(source) != "") {
		w := warning.New(warning.MissingMount, service+" "+source,
			"Service %s mounts %s, which is not in the repository. Unless it is on the node, the service gets an empty folder. "+
				"If it is a config that git ignores, import it.", service, source)
		w.Shown = source + " (" + service + ")"
		r.warn(w)
	}
}

// settingsFile reads an env file or a label file. Its values, not its bytes, are part of the service's definition.
func (r *reading) settingsFile(
	s types.ServiceConfig, u use, source string, earlier []map[string]string, afterHostFile bool,
) (map[string]string, error) {
	content, from, found, err := r.fetchEnv(source, u.role())
	switch {
	case err != nil || (!found && u.optional):
		return nil, err
	case !found:
		return nil, r.missing(s.Name, u, source)
	case ciphertext.ToolOf(content) == ciphertext.GitCrypt:
		return nil, ciphertext.GitCrypt.RefuseInput(source)
	case u.raw && !r.hasRealValues(from) && from.Format != plan.RawEnvFile:
		// It was imported as Compose reads it elsewhere, so its variables do not tell of every change.
		return map[string]string{"": string(from.Digest)}, nil
	case u.raw && r.hasRealValues(from):
		if line := text.FirstBadLine(string(content)); line > 0 {
			r.flaw(notUTF8(yamlfile.At(source, line)))
		}
		return map[string]string{"": string(content)}, nil
	}
	// It can read the earlier files, the service's environment and, above all, the variables.
	known := map[string]string{}
	for _, layer := range slices.Concat(earlier, []map[string]string{s.Environment.ToMapping(), r.variables}) {
		maps.Copy(known, layer)
	}
	var inherited error
	values, err := dotenv.ParseWithLookup(strings.NewReader(string(content)), func(name string) (string, bool) {
		if slices.Contains(stack.Inherited, name) {
			inherited = fmt.Errorf(agentsOwn, name)
		}
		r.noteHiddenReads(subject{"services", s.Name}, r.topScope(), []string{name})
		return scope{variables: known}.lookup(name)
	})
	if err == nil {
		err = inherited
	}
	if tool := ciphertext.ToolOf(content); err != nil && tool != "" {
		return nil, tool.RefuseInput(source)
	}
	if err != nil && slices.Contains(content, 0) {
		return nil, yamlfile.At(source, 1).Errorf("the file is UTF-16, or no text, and Compose cannot read it").WithHint("Save it as UTF-8.")
	}
	if err != nil {
		return nil, envFileError(source, err)
	}
	r.checkEnvFile(envFile{name: source, content: string(content), from: from, variables: known, afterHostFile: afterHostFile})
	return values, nil
}

// definitionOf returns all that has Compose recreate a container, apart from its image.
func definitionOf(project *types.Project, config types.ServiceConfig, settings []map[string]string) []any {
	parts := []any{settings}
	for _, key := range text.Keys(config.Networks) {
		parts = append(parts, project.Networks[key])
	}
	for _, v := range config.Volumes {
		parts = append(parts, project.Volumes[v.Source])
	}
	for _, c := range config.Configs {
		parts = append(parts, project.Configs[c.Source], project.Configs[c.Source].Content)
	}
	for _, s := range config.Secrets {
		parts = append(parts, project.Secrets[s.Source], project.Environment[project.Secrets[s.Source].Environment])
	}
	config.Image, config.Build, config.PullPolicy, config.Scale, config.DependsOn, config.Profiles = "", nil, "", nil, nil, nil
	if config.Deploy != nil {
		deploy := *config.Deploy
		deploy.Replicas, config.Deploy = nil, &deploy
	}
	return append(parts, config)
}

// hash leaves out where the files happened to be copied.
func (r *reading) hash(value any) (digest.Digest, error) {
	encoded, err := json.Marshal(value)
	return digest.Of([]byte(strings.ReplaceAll(string(encoded), r.root, ""))), err
}

func (r *reading) hashFiles(roots ...string) (digest.Digest, error) {
	part, err := r.Draft.Narrow(roots...)
	if err != nil {
		return "", err
	}
	listing, err := part.Encode()
	return digest.Of(listing), err
}
