package stack

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// swap is a path of a service that would get other storage. Data is lost to the service if the old storage has some,
// and none of the new is a copy of it.
type swap struct {
	// service is the one to be deployed, and was the one that had the storage.
	service, was string
	from         ownership.Mount
	to           ownership.Storage
	// orTo are other places that the data may have been copied to.
	orTo []ownership.Storage
	// movedTo is the target at which the service would have the old storage instead.
	movedTo string
	// layerOf is the container that had the path in its own layer, if it had no mount there.
	layerOf string
	// supposed is set if nothing proves that the service had the old storage.
	supposed bool
}

// notData are host paths that services mount writable, and that contain nothing of theirs.
var notData = []string{"/proc", "/sys", "/dev", "/run", "/var/run", "/etc/localtime", "/etc/timezone", "/usr/share/zoneinfo"}

func canKeepData(s ownership.Storage) bool {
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
		for _, m := range gets {
			if m.Storage == from.Storage && had.at(m.Target).Storage != m.Storage {
				s.movedTo = m.Target
			}
		}
		switch dropped := !gets.has(target); {
		case !canKeepData(from.Storage) || from.Storage == to.Storage:
			continue
		case !had.has(target) && to.ReadOnly:
			continue // settings, laid over a part of the data
		case dropped && (borrows || from.ReadOnly):
			continue
		case dropped && s.movedTo == "" && gets.uses(from.Storage):
			continue // it was mounted twice
		case dropped && s.movedTo == "":
			for _, m := range gets {
				if !m.ReadOnly && canKeepData(m.Storage) && !had.uses(m.Storage) {
					s.orTo = append(s.orTo, m.Storage)
				}
			}
		}
		swaps = append(swaps, s)
	}
	return swaps
}

// swapsAfterRename takes a service that goes for the old self of one that comes: wherever both have a mount or, if
// they run the same image, altogether. Storage that some service goes on using has not been left behind.
func swapsAfterRename(had, gets, stillUsed mounts, sameImage, borrows bool) []swap {
	return filter(swapsOf(had, gets, borrows), func(s swap) bool {
		if sameImage && s.movedTo != "" {
			return !slices.Contains(stillUsed, s.from)
		}
		bothMount := had.has(s.from.Target) && gets.has(s.from.Target)
		return (sameImage || bothMount) && !stillUsed.uses(s.from.Storage)
	})
}

// swapsWithLayer returns the paths at which a container had no mount, and its successor gets storage for data.
func swapsWithLayer(id string, had, gets mounts) (swaps []swap) {
	for _, m := range gets {
		covered := slices.ContainsFunc(had, func(old ownership.Mount) bool { return isWithin(m.Target, old.Target) })
		if !covered && !m.ReadOnly && canKeepData(m.Storage) {
			swaps = append(swaps, swap{from: ownership.Mount{Target: m.Target}, to: m.Storage, layerOf: id})
		}
	}
	return swaps
}

// pathIn returns where one storage lies in another, if it does.
func pathIn(inner, outer ownership.Storage) (string, bool) {
	name, err := filepath.Rel(path.Join("/", outer.Path), path.Join("/", inner.Path))
	return name, canKeepData(inner) && canKeepData(outer) && inner.Volume == outer.Volume && err == nil && filepath.IsLocal(name)
}

func between(was, service string, swaps []swap) []swap {
	for i := range swaps {
		swaps[i].was, swaps[i].service = was, service
	}
	return swaps
}
