package fault

import (
	"maps"
	"slices"
)

// Reason is a stable word for why something was refused or failed.
// docs/reference/cli.md explains each.
type Reason string

// The reasons.
const (
	InvalidArgument    Reason = "invalid_argument"
	InvalidApp         Reason = "invalid_app"
	LooksSecret        Reason = "looks_secret"
	NoPlacement        Reason = "no_placement"
	DataLeftBehind     Reason = "data_left_behind"
	IdempotencyReuse   Reason = "idempotency_key_reused"
	AmbiguousRef       Reason = "ambiguous_ref"
	NotFound           Reason = "not_found"
	ProjectRenamed     Reason = "project_renamed"
	RepositoryNotFound Reason = "repository_not_found"
	UnknownRef         Reason = "unknown_ref"
	NoMatchingNode     Reason = "no_matching_node"
	AlreadyExists      Reason = "already_exists"
	NoAccess           Reason = "no_access"
	ImageNotFound      Reason = "image_not_found"

	SelfApproval    Reason = "self_approval"
	DigestMismatch  Reason = "digest_mismatch"
	StaleRevision   Reason = "stale_revision"
	PlanChanged     Reason = "plan_changed"
	NotApproved     Reason = "not_approved"
	Declined        Reason = "declined"
	Rejected        Reason = "rejected"
	Withdrawn       Reason = "withdrawn"
	Expired         Reason = "expired"
	Closed          Reason = "closed"
	Dispatched      Reason = "already_dispatched"
	NotRunning      Reason = "not_running"
	MovedOn         Reason = "moved_on"
	ProjectArchived Reason = "project_archived"
	ProjectRunning  Reason = "project_running"
	LastAdmin       Reason = "last_admin"
	StaleFence      Reason = "stale_fence"
	BadCall         Reason = "bad_call"
	RefNotAllowed   Reason = "ref_not_allowed"
	UnsignedCommit  Reason = "unsigned_commit"
	PoolNotAllowed  Reason = "pool_not_allowed"
	PoolAssigned    Reason = "pool_assigned"
	PoolInUse       Reason = "pool_in_use"
	NodeInUse       Reason = "node_in_use"
	NodeRemoved     Reason = "node_removed"
	NodeCopied      Reason = "node_copied"
	Unsupported     Reason = "unsupported"
	AuthorApproval  Reason = "author_approval"
	MaybeOnePerson  Reason = "maybe_one_person"
	NotAPerson      Reason = "not_a_person"
	NotPromoted     Reason = "not_promoted"
	NoException     Reason = "exception_not_allowed"
	BelowPoolPolicy Reason = "below_pool_policy"
	SecondAdmin     Reason = "needs_second_admin"
	NothingToRetry  Reason = "nothing_to_retry"
	NothingToFinish Reason = "nothing_to_finish"
	NothingToStop   Reason = "nothing_to_stop"
	Superseded      Reason = "superseded"
	InTrain         Reason = "in_train"
	NoTicket        Reason = "no_ticket"
	UserDisabled    Reason = "user_disabled"
	Incompatible    Reason = "incompatible"
	RateLimited     Reason = "rate_limited"
	Unwell          Reason = "unwell"
	NotLinked       Reason = "not_linked"

	AddressNotAllowed Reason = "address_not_allowed"
	NotFetched        Reason = "not_fetched"

	BadSignature     Reason = "bad_signature"
	Untrusted        Reason = "untrusted"
	SignatureExpired Reason = "signature_expired"
	Replayed         Reason = "replayed"

	NoQuorum          Reason = "no_quorum"
	NotLeader         Reason = "not_leader"
	RolloutInProgress Reason = "rollout_in_progress"
	SettingsChanged   Reason = "settings_changed"
	Frozen            Reason = "frozen"
	Scheduled         Reason = "scheduled"
	NeedsSignatures   Reason = "needs_signatures"
	NodesAway         Reason = "nodes_away"
	LogDiverged       Reason = "log_diverged"

	Unauthenticated  Reason = "unauthenticated"
	Lapsed           Reason = "lapsed"
	PermissionDenied Reason = "permission_denied"

	GitUnreachable      Reason = "git_unreachable"
	RegistryUnreachable Reason = "registry_unreachable"
	ProviderUnreachable Reason = "provider_unreachable"
	NodeUnreachable     Reason = "node_unreachable"
	LogsUnreadable      Reason = "logs_unreadable"
	ServerUnreachable   Reason = "server_unreachable"
	DatabaseUnreachable Reason = "database_unreachable"
	DatabaseFull        Reason = "database_full"
	DatabaseReadOnly    Reason = "database_read_only"
	DiskFull            Reason = "disk_full"
	RolloutFailed       Reason = "rollout_failed"
	RolloutCanceled     Reason = "rollout_canceled"
	LogTampered         Reason = "log_tampered"
	ForgedContent       Reason = "forged_content"
	Interrupted         Reason = "interrupted"
	Internal            Reason = "internal"

	StillWaiting Reason = "still_waiting"
)

// Class groups reasons by what the caller should do next.
type Class int

// The classes.
const (
	ClassFailed      Class = iota // something broke; find out what
	ClassInvalid                  // fix the input
	ClassMissing                  // fix the name
	ClassDuplicate                // choose another name
	ClassRefused                  // the gate said no; asking again will not help
	ClassHeld                     // nothing changed; it may work later
	ClassUnreachable              // something else is down; try again
	ClassSignedOut                // get a token
	ClassForbidden                // get a role
	ClassWaiting                  // wait longer
)

var classes = map[Reason]Class{
	InvalidArgument: ClassInvalid, InvalidApp: ClassInvalid, LooksSecret: ClassInvalid, NoPlacement: ClassInvalid,
	IdempotencyReuse: ClassInvalid, AmbiguousRef: ClassInvalid, DataLeftBehind: ClassInvalid,

	NotFound: ClassMissing, RepositoryNotFound: ClassMissing, UnknownRef: ClassMissing, NoMatchingNode: ClassMissing,
	ProjectRenamed: ClassMissing, NoAccess: ClassMissing, ImageNotFound: ClassMissing, AlreadyExists: ClassDuplicate,

	SelfApproval: ClassRefused, DigestMismatch: ClassRefused, StaleRevision: ClassRefused, NotApproved: ClassRefused,
	Declined: ClassRefused, Rejected: ClassRefused, Withdrawn: ClassRefused, Expired: ClassRefused, Closed: ClassRefused,
	Dispatched: ClassRefused, NotRunning: ClassRefused, ProjectArchived: ClassRefused, ProjectRunning: ClassRefused,
	LastAdmin: ClassRefused, StaleFence: ClassRefused, BadCall: ClassRefused, RefNotAllowed: ClassRefused, UnsignedCommit: ClassRefused,
	Unsupported: ClassRefused, PoolNotAllowed: ClassRefused, PoolAssigned: ClassRefused, PoolInUse: ClassRefused, NodeInUse: ClassRefused,
	MaybeOnePerson: ClassRefused, NotAPerson: ClassRefused, InTrain: ClassRefused, MovedOn: ClassRefused, NothingToFinish: ClassRefused,
	AuthorApproval: ClassRefused, NotPromoted: ClassRefused, NoException: ClassRefused, BelowPoolPolicy: ClassRefused, SecondAdmin: ClassRefused,
	NothingToRetry: ClassRefused, NothingToStop: ClassRefused, Superseded: ClassRefused, NoTicket: ClassRefused, UserDisabled: ClassRefused, AddressNotAllowed: ClassRefused,
	NotFetched: ClassRefused, PlanChanged: ClassRefused,
	Incompatible: ClassRefused, BadSignature: ClassRefused, Untrusted: ClassRefused, SignatureExpired: ClassRefused, Replayed: ClassRefused,

	NoQuorum: ClassHeld, NotLeader: ClassHeld, RolloutInProgress: ClassHeld, SettingsChanged: ClassHeld, Frozen: ClassHeld, Scheduled: ClassHeld,
	NeedsSignatures: ClassHeld, LogDiverged: ClassHeld, NodesAway: ClassHeld, RateLimited: ClassHeld,

	Unauthenticated: ClassSignedOut, Lapsed: ClassSignedOut, NodeRemoved: ClassSignedOut, NodeCopied: ClassSignedOut, PermissionDenied: ClassForbidden, NotLinked: ClassForbidden,

	GitUnreachable: ClassUnreachable, RegistryUnreachable: ClassUnreachable, ServerUnreachable: ClassUnreachable, DatabaseUnreachable: ClassUnreachable,
	ProviderUnreachable: ClassUnreachable, DatabaseFull: ClassUnreachable, DatabaseReadOnly: ClassUnreachable, DiskFull: ClassUnreachable,

	NodeUnreachable: ClassUnreachable, LogsUnreadable: ClassFailed,

	RolloutFailed: ClassFailed, RolloutCanceled: ClassFailed, LogTampered: ClassFailed, ForgedContent: ClassFailed,
	Interrupted: ClassFailed, Internal: ClassFailed, Unwell: ClassFailed,

	StillWaiting: ClassWaiting,
}

// Class returns the reason's class. A reason from a newer server counts as failed.
func (r Reason) Class() Class { return classes[r] }

// ExitCode returns the exit code of a command that ends for this reason.
func (r Reason) ExitCode() int {
	switch r.Class() {
	case ClassInvalid, ClassMissing, ClassDuplicate:
		return 2
	case ClassRefused, ClassHeld:
		return 3
	case ClassSignedOut, ClassForbidden:
		return 4
	case ClassWaiting:
		return 5
	default:
		return 1
	}
}

// Reasons lists every reason, in order.
func Reasons() []Reason { return slices.Sorted(maps.Keys(classes)) }
