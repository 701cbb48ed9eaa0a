//go:build system

package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const megabyte = 1e6

// process is a process id.
type process int

func number(text string) int64 {
	n, _ := strconv.ParseInt(append(strings.Fields(text), "")[0], 10, 64)
	return n
}

func (p process) field(file, name string) int64 {
	_, rest, _ := strings.Cut("\n"+testkit.Read("/proc", fmt.Sprint(p), file), "\n"+name+":")
	return number(rest)
}

// resident is in bytes, and includes the program's own pages.
func (p process) resident() float64 { return float64(p.field("status", "VmRSS") << 10) }

// ofThreads returns a file of each of its threads.
func (p process) ofThreads(file string) (contents []string) {
	names, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", p, file))
	for _, name := range names {
		contents = append(contents, testkit.Read(name))
	}
	return contents
}

// family is the process and its children.
func (p process) family() []process {
	family := []process{p}
	for child := range strings.FieldsSeq(strings.Join(p.ofThreads("children"), " ")) {
		family = append(family, process(number(child)))
	}
	return family
}

// freeze stops the process and its children for a time.
func (p process) freeze(period time.Duration) {
	_ = syscall.Kill(int(p), syscall.SIGSTOP) // first, so that it starts no more children
	for _, member := range p.family() {
		_ = syscall.Kill(int(member), syscall.SIGSTOP)
		defer syscall.Kill(int(member), syscall.SIGCONT)
	}
	time.Sleep(period)
}

// busy is the processor time of its living threads, and of its children, living or ended.
func (p process) busy() (total time.Duration) {
	for _, member := range p.family() {
		for _, stat := range member.ofThreads("schedstat") {
			total += time.Duration(number(stat))
		}
		total += member.busyInEndedChildren()
	}
	return total
}

// busyInEndedChildren is cutime and cstime of proc_pid_stat(5), which count in hundredths of a second.
func (p process) busyInEndedChildren() time.Duration {
	stat := testkit.Read("/proc", fmt.Sprint(p), "stat")
	afterName := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(afterName) < 15 {
		return 0 // it has just ended
	}
	return time.Duration(number(afterName[13])+number(afterName[14])) * 10 * time.Millisecond
}

// percentsOfACore watches processes for a time.
func percentsOfACore(window time.Duration, processes ...process) []float64 {
	var before []time.Duration
	for _, p := range processes {
		before = append(before, p.busy())
	}
	time.Sleep(window)
	var percents []float64
	for i, p := range processes {
		percents = append(percents, 100*ratio(p.busy()-before[i], window))
	}
	return percents
}

// watchMemory returns a function that says by how many bytes the private memory of the process and its children has risen at most.
func (p process) watchMemory() (extra func() float64) {
	private := func() (total int64) {
		for _, member := range p.family() {
			// Until its exec, a child shows its parent's memory.
			if member == p || testkit.Read("/proc", fmt.Sprint(member), "cmdline") != testkit.Read("/proc", fmt.Sprint(p), "cmdline") {
				total += member.field("status", "RssAnon") << 10
			}
		}
		return total
	}
	ctx, stop := context.WithCancel(context.Background())
	before, peak := private(), make(chan int64)
	go func() {
		most := before
		for wake.Wait(ctx, nil, 50*time.Millisecond) {
			most = max(most, private())
		}
		peak <- most
	}()
	return func() float64 {
		stop()
		return float64(<-peak - before)
	}
}
