package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// account is a user that a task becomes.
type account struct {
	name, comment, home, shell string
	uid, gid                   int
	groups                     []int
}

// missing is the lack of a user or a group.
type missing struct{ error }

func (missing) Is(target error) bool { return target == os.ErrNotExist }

// entryOf asks getent, which also knows the users and groups of LDAP. It returns nil for a name that it does not know.
func (h *Host) entryOf(ctx context.Context, database, name string) ([]string, error) {
	const notFound = 2
	out, code, err := h.ask(ctx, "getent", "--", database, name)
	switch fields := strings.Split(out, ":"); {
	case err != nil || code == notFound:
		return nil, err
	case code == 0 && len(fields) >= map[string]int{"passwd": 7, "group": 4}[database]:
		return fields, nil
	}
	return nil, fmt.Errorf("getent %s %s gives no usable answer", database, name)
}

// findAccount returns nil if there is no such user.
func (h *Host) findAccount(ctx context.Context, name string) (*account, error) {
	fields, err := h.entryOf(ctx, "passwd", name)
	if fields == nil {
		return nil, err
	}
	a := &account{name: fields[0], comment: fields[4], home: fields[5], shell: fields[6]}
	groups, _, err := h.ask(ctx, "id", "-G", "--", a.name)
	var ids []int
	for _, word := range append(fields[2:4:4], strings.Fields(groups)...) {
		id, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("cannot read the ids of user %s", name)
		}
		ids = append(ids, id)
	}
	a.uid, a.gid, a.groups = ids[0], ids[1], ids[2:]
	return a, err
}

// idOf returns the number of a user in "passwd" or of a group in "group", and -1 for no name.
func (h *Host) idOf(ctx context.Context, database, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	if id, err := strconv.ParseUint(name, 10, 31); err == nil {
		return int(id), nil
	}
	return h.Batch.idOf(database, name, func() (int, error) { return h.lookUpID(ctx, database, name) })
}

func (h *Host) lookUpID(ctx context.Context, database, name string) (int, error) {
	fields, err := h.entryOf(ctx, database, name)
	if err != nil {
		return 0, err
	}
	if fields == nil {
		return 0, missing{fmt.Errorf("there is no %s %q", strings.Replace(database, "passwd", "user", 1), name)}
	}
	return strconv.Atoi(fields[2])
}

// as runs work as a user: its processes, and all that it does to files. No name means the agent's own.
func (h Host) as(ctx context.Context, name string, work func(*Host) error) error {
	if name == "" {
		return work(&h)
	}
	a, err := h.findAccount(ctx, name)
	switch {
	case err != nil:
		return err
	case a == nil:
		return missing{fmt.Errorf("there is no user %q to become", name)}
	case a.uid == os.Geteuid():
		return work(&h)
	case os.Geteuid() != 0:
		return fmt.Errorf("only root can become %s", name)
	}
	h.account = a
	if h.LetIn == nil {
		return a.do(func() error { return work(&h) })
	}
	shutOut, err := h.LetIn(a.uid, a.gid)
	if err != nil {
		return fmt.Errorf("cannot let %s into the app's folder: %w", name, err)
	}
	return errors.Join(a.do(func() error { return work(&h) }), shutOut())
}

// asAgent steps out of `as`, to reach the agent's own files. Another goroutine cannot be on the thread that `as` has locked.
func (h *Host) asAgent(work func() error) error {
	if h.account == nil {
		return work()
	}
	done := make(chan error)
	go func() { done <- work() }()
	return <-done
}
