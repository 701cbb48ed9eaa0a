package task

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/host/stack"
)

var accountName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]{0,31}$`)

// User keeps a local account as it should be. What is not given is left as it is.
type User struct {
	Name         string   `json:"name" required:"true" doc:"The user."`
	UID          *int     `json:"uid,omitempty" doc:"Its number."`
	Group        string   `json:"group,omitempty" doc:"Its primary group, which is made if it is missing."`
	Groups       []string `json:"groups,omitempty" doc:"Groups that it is added to, which are made if they are missing. It leaves none."`
	Home         string   `json:"home,omitempty" doc:"Its home folder. An old one's files are not moved."`
	Shell        string   `json:"shell,omitempty" doc:"Its shell."`
	Comment      string   `json:"comment,omitempty" doc:"Its full name."`
	System       bool     `json:"system,omitempty" doc:"Makes a new user a system account: no login shell, and no home unless one is given."`
	PasswordHash string   `json:"password_hash,omitempty" doc:"A new user's password, hashed as in /etc/shadow."`
	Absent       bool     `json:"absent,omitempty" doc:"Removes the user instead. Its files stay."`
}

func (u *User) allGroups() []string {
	return slices.DeleteFunc(append([]string{u.Group}, u.Groups...), func(name string) bool { return name == "" })
}

// Validate implements Spec.
func (u *User) Validate(v *Validator) {
	const invalid = "%q is not a valid name for a user or a group"
	hash := strings.TrimSpace(u.PasswordHash)
	v.refuse("name", !accountName.MatchString(u.Name), invalid, u.Name)
	v.refuse("group", u.Group != "" && !accountName.MatchString(u.Group), invalid, u.Group)
	for _, name := range u.Groups {
		v.refuse("groups", !accountName.MatchString(name), invalid, name)
	}
	for _, field := range [][2]string{{"home", u.Home}, {"shell", u.Shell}, {"comment", u.Comment}, {"password_hash", hash}} {
		v.refuse(field[0], strings.ContainsAny(field[1], ":\n"), "%s cannot contain a colon or a line break", field[0])
	}
	v.refuse("home", u.Home != "" && !path.IsAbs(u.Home), "home must be an absolute path")
	v.refuse("shell", u.Shell != "" && !path.IsAbs(u.Shell), "shell must be an absolute path")
	v.refuse("password_hash", hash != "" && !strings.ContainsAny(hash[:1], "$!*"), "password_hash must be a hash, such as openssl passwd -6 prints, and not the password")
}

// Summary implements Spec.
func (u *User) Summary() string {
	if u.Absent {
		return "no " + u.Name
	}
	return u.Name
}

// options returns the flags, for useradd or usermod, of what an account lacks. A new one lacks all that is given.
func (u *User) options(ctx context.Context, h *Host, a *account) (names, flags []string, err error) {
	note := func(name, flag, want, have string) {
		if want != "" && want != have {
			names, flags = append(names, name), append(flags, flag, want)
		}
	}
	primary, missing := "", []string{}
	for _, group := range u.allGroups() {
		fields, err := h.entryOf(ctx, "group", group)
		if err != nil {
			return nil, nil, err
		}
		gid := -2 // neither a group's nor a new account's
		if fields != nil {
			gid, _ = strconv.Atoi(fields[2])
		}
		if group == u.Group && gid == a.gid {
			primary = group
		} else if group != u.Group && !slices.Contains(a.groups, gid) {
			missing = append(missing, group)
		}
	}
	if u.UID != nil {
		note("uid", "--uid", strconv.Itoa(*u.UID), strconv.Itoa(a.uid))
	}
	note("group", "--gid", u.Group, primary)
	note("groups", "--groups", strings.Join(missing, ","), "")
	note("home", "-d", u.Home, a.home)
	note("shell", "--shell", u.Shell, a.shell)
	note("comment", "--comment", u.Comment, a.comment)
	return names, flags, nil
}

// Check implements Spec.
func (u *User) Check(ctx context.Context, h *Host) (string, error) {
	switch a, err := h.findAccount(ctx, u.Name); {
	case err != nil || (a == nil && u.Absent):
		return "", err
	case a == nil:
		return "create", nil
	case u.Absent:
		return "remove", nil
	default:
		names, _, err := u.options(ctx, h, a)
		return strings.Join(names, ", "), err
	}
}

// Apply implements Spec.
func (u *User) Apply(ctx context.Context, h *Host) error {
	if u.Absent {
		return h.do(ctx, "userdel", "--", u.Name)
	}
	for _, group := range u.allGroups() {
		// With --force, a group that exists is no failure.
		if err := h.do(ctx, slices.Concat([]string{"groupadd", "--force"}, u.systemFlag(), []string{"--", group})...); err != nil {
			return err
		}
	}
	a, err := h.findAccount(ctx, u.Name)
	if err != nil {
		return err
	}
	if a == nil {
		return u.create(ctx, h)
	}
	names, flags, err := u.options(ctx, h, a)
	if err != nil || len(flags) == 0 {
		return err
	}
	if slices.Contains(names, "groups") {
		flags = append(flags, "--append")
	}
	return h.do(ctx, slices.Concat([]string{"usermod"}, flags, []string{"--", u.Name})...)
}

func (u *User) systemFlag() []string {
	if u.System {
		return []string{"--system"}
	}
	return nil
}

func (u *User) create(ctx context.Context, h *Host) error {
	_, flags, err := u.options(ctx, h, &account{uid: -1, gid: -1})
	if err != nil {
		return err
	}
	// useradd refuses to make the user's own group if one of that name is there.
	own, err := h.entryOf(ctx, "group", u.Name)
	if err != nil {
		return err
	}
	if own != nil && u.Group == "" {
		flags = append(flags, "--gid", u.Name)
	}
	if !u.System || u.Home != "" {
		flags = append(flags, "--create-home")
	}
	if u.System && u.Shell == "" {
		flags = append(flags, "--shell", "/usr/sbin/nologin")
	}
	if err := h.do(ctx, slices.Concat([]string{"useradd"}, u.systemFlag(), flags, []string{"--", u.Name})...); err != nil || u.PasswordHash == "" {
		return err
	}
	// Not as an argument, which every user could read.
	line := u.Name + ":" + strings.TrimSpace(u.PasswordHash) + "\n"
	return h.run(ctx, stack.Process{Argv: []string{"chpasswd", "--encrypted"}, Env: systemEnvironment(), Stdin: strings.NewReader(line)})
}
