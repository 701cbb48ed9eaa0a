package expr

import (
	"archive/zip"
	_ "embed" // for zoneData
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// zoneData is the IANA time zone database, which is in the public domain, from lib/time in Go's distribution.
// time.LoadLocation would prefer the host's own copy, and hosts have different versions.
//
//go:embed zoneinfo.zip
var zoneData string

const maxLoadedZones = 1024

var (
	zoneFiles = sync.OnceValues(func() (*zip.Reader, error) {
		return zip.NewReader(strings.NewReader(zoneData), int64(len(zoneData)))
	})
	loadedZones = memo.New[string, *time.Location](maxLoadedZones)

	timeFields = []string{
		overloads.TimeGetFullYear, overloads.TimeGetMonth, overloads.TimeGetDayOfYear, overloads.TimeGetDate,
		overloads.TimeGetDayOfMonth, overloads.TimeGetDayOfWeek, overloads.TimeGetHours, overloads.TimeGetMinutes,
		overloads.TimeGetSeconds, overloads.TimeGetMilliseconds,
	}
)

// Zone returns a time zone by its IANA name. It is the same on every host.
func Zone(name string) (*time.Location, error) {
	return loadedZones.Get(name, func() (*time.Location, error) { return loadZone(name) })
}

func loadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	files, err := zoneFiles()
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone that all nodes share, such as UTC, Europe/Berlin or +02:00", name)
	}
	return time.LoadLocationFromTZData(name, data)
}

func takesZone(call interpreter.InterpretableCall) bool {
	return len(call.Args()) == 2 && slices.Contains(timeFields, call.Function())
}

// withOwnZones replaces a call such as t.getHours("Europe/Berlin") with one that asks the host nothing.
func withOwnZones(call interpreter.InterpretableCall) interpreter.InterpretableCall {
	field := call.Function()
	return interpreter.NewCall(call.ID(), field, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		at, isTime := args[0].(types.Timestamp)
		name, isText := args[1].(types.String)
		if !isTime || !isText {
			return types.NoSuchOverloadErr()
		}
		if isOffset := strings.Contains(string(name), ":"); isOffset {
			return at.Receive(field, "", args[1:])
		}
		zone, err := Zone(string(name))
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Timestamp{Time: at.In(zone)}.Receive(field, "", nil)
	})
}

// fixOffset is needed because Go puts a parsed time in the host's zone if that has the same offset. Adding to
// the time would then follow the host's daylight saving.
func fixOffset(parsed ref.Val) ref.Val {
	at, isTime := parsed.(types.Timestamp)
	if !isTime {
		return parsed
	}
	_, offset := at.Zone()
	return types.Timestamp{Time: at.In(time.FixedZone("", offset))}
}
