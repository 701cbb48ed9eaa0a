package warning

import (
	"regexp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Kind is what sort of thing a warning says. The API shows it.
type Kind string

// Kinds about what a container can do to its host.
const (
	DockerSocket     Kind = "docker_socket"
	SocketFolder     Kind = "socket_folder"
	Privileged       Kind = "privileged"
	HostNamespace    Kind = "host_namespace"
	Capability       Kind = "capability"
	Unconfined       Kind = "unconfined"
	Device           Kind = "device"
	SystemWrite      Kind = "system_write"
	PrivateRead      Kind = "private_read"
	HostNetwork      Kind = "host_network"
	NetworkAdmin     Kind = "network_admin"
	Peripheral       Kind = "peripheral"
	SystemRead       Kind = "system_read"
	SettingWrite     Kind = "setting_write"
	ContainerVolumes Kind = "container_volumes"
	HostFile         Kind = "host_file"
)

// Kinds about the app's files.
const (
	Literal          Kind = "literal"
	SecretArgument   Kind = "secret_argument"
	SecretInUnit     Kind = "secret_in_unit"
	MissingMount     Kind = "missing_mount"
	UnsetVariable    Kind = "unset_variable"
	DoubledDollar    Kind = "doubled_dollar"
	UnknownProfile   Kind = "unknown_profile"
	StackName        Kind = "stack_name"
	IgnoredFile      Kind = "ignored_file"
	UnexpandedVar    Kind = "unexpanded_var"
	UndeclaredVar    Kind = "undeclared_var"
	NoNetwork        Kind = "no_network"
	NoHealthcheck    Kind = "no_healthcheck"
	UnknownProxy     Kind = "unknown_proxy"
	RepeatedVariable Kind = "repeated_variable"
	UnpinnedCache    Kind = "unpinned_cache"
	NoUndo           Kind = "no_undo"
	Playbook         Kind = "playbook"
)

// Kinds about one change, or about the fleet just now. An earlier approval says nothing of them.
const (
	// Loss is of data, of a secret's new value, or of a train's remaining stages.
	Loss       Kind = "loss"
	MovedImage Kind = "moved_image"
	MovedBase  Kind = "moved_base"
	Other      Kind = "other"
	Remark     Kind = "remark"
)

// kind is how the warnings of one Kind are treated.
type kind struct {
	rank Rank
	// order is its place within its rank.
	order int
	// wording has {who} for the subjects, {what} for the details, and {one|several} to agree with the subjects.
	// Without one, each warning has a line of its own.
	wording string
	// passing is set if it is never one that was approved before.
	passing bool
}

const services = "{Service|Services} {who} "

var kinds = func() map[Kind]kind {
	all := map[Kind]kind{}
	add := func(name Kind, rank Rank, wording string) {
		all[name] = kind{rank: rank, order: len(all), wording: wording}
	}
	passing := func(name Kind, rank Rank, wording string) { all[name] = kind{rank, len(all), wording, true} }

	passing(Loss, Danger, "")
	add(DockerSocket, Danger, services+"{has|have} the Docker socket, which is root on the host.")
	add(SocketFolder, Danger, services+"{mounts|mount} the host's {what}, and so the Docker socket, which is root on the host.")
	add(Privileged, Danger, services+"{is|are} privileged, which is root on the host.")
	add(HostNamespace, Danger, services+"{shares|share} the host's namespace for {what}.")
	add(Capability, Danger, services+"{adds|add} capabilities that reach into the host: {what}.")
	add(Unconfined, Danger, services+"{turns|turn} confinement off: {what}.")
	add(Device, Danger, services+"{uses|use} the host's devices: {what}.")
	add(SystemWrite, Danger, services+"can write to the host's {what}.")
	add(PrivateRead, Danger, services+"can reach keys or control sockets in the host's {what}.")

	passing(Other, Caution, "")
	const keepImages = " Git does not show this. To keep what runs now, prepare with --keep-images."
	passing(MovedImage, Caution, services+"{gets|get} another image under the same name, {what}."+keepImages)
	passing(MovedBase, Caution, services+"{is|are} built from another image under the same name, {what}."+keepImages)
	add(HostNetwork, Caution, services+"{uses|use} the host's network.")
	add(NetworkAdmin, Caution, services+"{adds|add} the capability NET_ADMIN.")
	add(Peripheral, Caution, services+"{uses|use} the host's devices: {what}.")
	add(SystemRead, Caution, services+"can read the host's {what}.")
	add(SettingWrite, Caution, services+"can change the host's {what}. Mount that with :ro.")
	add(ContainerVolumes, Caution, services+"{takes|take} the volumes of a container outside the stack: {what}.")
	add(Literal, Caution, "These look like secrets, and all who may view the project can read them. Move them to secrets: {who}.")
	add(SecretArgument, Caution, "A secret is among a program's arguments in {who}, where every user of the node can read it with ps. "+
		"Have the program read it from its environment, its standard input or a file.")
	add(SecretInUnit, Caution, "A secret is in the unit of {who}, where every user of the node can read it with systemctl show. "+
		"Write it with a file task, and name that file in EnvironmentFile= or LoadCredential=.")
	add(StackName, Caution, "")
	add(MissingMount, Caution, "These are mounted, and are not in the repository: {who}. "+
		"Unless one is on the node, its service gets an empty folder. If it is a config that git ignores, import it.")
	add(UnsetVariable, Caution, services+"{passes|pass} on variables that are not set, so the containers do not get them: {what}.")
	add(DoubledDollar, Caution, "Compose makes one $ of each $$ in {who}. To keep both, put the value in single quotes.")
	add(UnknownProfile, Caution, "")
	add(IgnoredFile, Caution, "")
	add(UnexpandedVar, Caution, "The vars {who} contain ${{, which stays as it is: a value is never expanded.")
	add(UndeclaredVar, Caution, "")
	add(NoNetwork, Caution, "")
	add(NoUndo, Caution, "What the {playbook|playbooks} {who} {does|do} cannot be undone. "+
		"A rollback only runs the earlier revision's tasks again.")
	add(Playbook, Caution, "")
	add(NoHealthcheck, Caution, "Services {who} are updated start-first, and have no healthcheck. "+
		"Unless its image has one, a new container gets requests once it has stayed up, whether or not it is ready.")
	add(UnknownProxy, Caution, services+"{is|are} updated start-first, and no proxy in the stack's files asks for each replica by name. "+
		"Requests can fail as an old container stops. A proxy that keeps its address, as nginx does with a plain proxy_pass, fails all until it is reloaded.")

	passing(Remark, Note, "")
	add(HostFile, Note, services+"{reads|read} the host's {what}, which the approval does not cover.")
	add(RepeatedVariable, Note, "These are set again, which replaces their earlier values: {who}.")
	add(UnpinnedCache, Note, "The builds of services {who} take layers from cache_from, which is not pinned.")
	return all
}()

var blanks = regexp.MustCompile(`\{(\w+)(?:\|(\w+))?\}`)

// word fills in the wording. It leaves nothing out of a danger.
func (k kind) word(subjects, details []string) string {
	list := text.List[string]
	if k.rank == Danger {
		list = func(items []string) string { return strings.Join(items, ", ") }
	}
	return blanks.ReplaceAllStringFunc(k.wording, func(blank string) string {
		switch words := blanks.FindStringSubmatch(blank); {
		case blank == "{who}":
			return list(subjects)
		case blank == "{what}":
			return list(details)
		case len(subjects) == 1:
			return words[1]
		default:
			return words[2]
		}
	})
}
