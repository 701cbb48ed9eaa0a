package stack

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/ownership"
)

// swap is a path of a service that would get other storage. Data is lost to the service if the old storage has some,
// and none of the new has.
type swap struct {
	// service is the one to be deployed, and was the one that had the storage.
	service, was string
	from         ownership.Mount
	to           ownership.Storage
	// orTo are other places that the data may have been copied to.
	orTo []ownership.Storage
	// supposed is set if nothing proves that the service had the old storage.
	supposed bool
}

// notData are host paths that services mount writable, and that hold nothing of theirs.
var notData = []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/etc/localtime", "/etc/timezone", "/usr/share/zoneinfo"}

func canHoldData(s ownership.Storage) bool {
	return s.Volume != "" || (s.Path != "" && !isWithin(s.Path, notData...))
}

// swapsOf compares the mounts that a service had with those that it would get. If it borrows another container's, a
// path that it does not mount itself is that one's affair.
func swapsOf(had, gets mounts, borrows bool) (swaps []swap) {
	var targets []string
	for _, m := range slices.Concat(had, gets) {
		targets = append(targets, m.Target)
	}
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		from, to := had.at(target), gets.at(target)
		s := swap{from: from, to: to.Storage}
		switch dropped := !gets.has(target); {
		case !canHoldData(from.Storage) || from.Storage == to.Storage:
			continue
		case !had.has(target) && to.ReadOnly:
			continue // settings, laid over a part of the data
		case dropped && (borrows || from.ReadOnly || gets.uses(from.Storage)):
			continue
		case dropped:
			for _, m := range gets {
				if !m.ReadOnly && canHoldData(m.Storage) && !had.uses(m.Storage) {
					s.orTo = append(s.orTo, m.Storage)
				}
			}
		}
		swaps = append(swaps, s)
	}
	return swaps
}

// swapsAfterRename takes a service that goes for the old self of one that comes, wherever both have a mount. Storage
// that some service goes on using has not been left behind.
func swapsAfterRename(had, gets, stillUsed mounts) []swap {
	return filter(swapsOf(had, gets, false), func(s swap) bool {
		return had.has(s.from.Target) && gets.has(s.from.Target) && !stillUsed.uses(s.from.Storage)
	})
}

func between(was, service string, swaps []swap) []swap {
	for i := range swaps {
		swaps[i].was, swaps[i].service = was, service
	}
	return swaps
}
