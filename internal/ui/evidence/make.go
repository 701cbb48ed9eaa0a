package evidence

import (
	"context"
	"io"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Make returns the folder for a log that has been verified. It asks the server for the content of the sample,
// and the clones for what the server has pruned.
func Make(ctx context.Context, log *Log, api *client.Client, clones Clones) (Folder, error) {
	if err := log.fitPeriod(); err != nil {
		return Folder{}, err
	}
	s := &server{
		org: log.params.Org, api: api, clones: clones,
		fetched: map[string][]byte{}, reasons: map[digest.Digest]Reason{}, commits: map[digest.Digest]string{},
	}
	s.fetch = func(i item) (Reason, error) {
		if i.file.Path == "" {
			return s.fetchRevision(ctx, i)
		}
		return s.fetchFile(ctx, i)
	}
	return build(log, s)
}

// server is the store from which a folder is made. What it leaves out is listed in the folder, so its rules
// are no part of the format.
type server struct {
	org     string
	api     *client.Client
	clones  Clones
	fetch   func(item) (Reason, error)
	fetched map[string][]byte
	reasons map[digest.Digest]Reason
	// commits has that of each revision that was fetched.
	commits map[digest.Digest]string
}

func (s *server) omits(i item) (Reason, error) {
	if reason, asked := s.reasons[i.digest()]; asked {
		return reason, nil
	}
	reason, err := s.fetch(i)
	if s.isPruned(err) {
		reason, err = pruned, nil
	}
	s.reasons[i.digest()] = reason
	return reason, err
}

func (s *server) isPruned(err error) bool { return fault.Is(s.api.Explain(err), fault.NotFound) }

func (s *server) read(name string) ([]byte, error) { return s.fetched[name], nil }

func (s *server) wrong(name string) error {
	return fault.New(fault.ForgedContent, "what the server gave for %s is not what the receipts' digests cover", name).
		WithHint("Nothing was written. Treat this as an incident: the server, or something on the way to it, is not honest.")
}

func (s *server) fetchRevision(ctx context.Context, i item) (Reason, error) {
	res, err := s.api.Content.GetRevision(ctx, &deployv1.GetRevisionRequest{
		Org: s.org, Project: i.project, Digest: string(i.revision),
	})
	if err != nil {
		return "", err
	}
	if digest.Of(res.GetRevision()) != i.revision {
		return "", s.wrong(contentName(i.revision))
	}
	rev, err := revision.Decode(res.GetRevision(), i.revision)
	if err != nil {
		return "", err
	}
	s.fetched[contentName(i.revision)], s.fetched[contentName(rev.Release)] = res.GetRevision(), res.GetRelease()
	s.fetched[targetsName(i.revision)], s.commits[i.revision] = res.GetTargets(), rev.Source.Commit
	return screenRevision(res.GetRevision()), nil
}

func (s *server) fetchFile(ctx context.Context, i item) (Reason, error) {
	data, err := s.download(ctx, i)
	if s.isPruned(err) {
		if kept, found := s.clones.find(ctx, s.commits[i.revision], i.file); found {
			data, err = kept, nil
		}
	}
	if err != nil {
		return "", err
	}
	name := contentName(i.file.Digest)
	if digest.Of(data) != i.file.Digest {
		return "", s.wrong(name)
	}
	s.fetched[name] = data
	return screenFile(data), nil
}

func (s *server) download(ctx context.Context, i item) ([]byte, error) {
	stream, err := s.api.Content.ReadFiles(ctx, &deployv1.ReadFilesRequest{
		Org: s.org, Project: i.project, Digest: string(i.revision), Files: []string{string(i.file.Digest)},
	})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(io.LimitReader(wire.Pieces(func() (*deployv1.ReadFilesResponse, error) {
		if stream.Receive() {
			return stream.Msg(), nil
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		return nil, io.ErrUnexpectedEOF
	}), i.file.Size+1))
}

// screenFile leaves a file out whole, since one with a value masked would no longer have its digest.
// What is not text cannot be searched, and may be a key store.
func screenFile(data []byte) Reason {
	switch {
	case !text.IsText(string(data)):
		return binary
	case secret.Header(data) != nil || secret.FindLiterals(string(data)) != nil:
		return seemSecret
	}
	return ""
}

// screenRevision searches the plan and the vars, which have what deploy.yaml had.
func screenRevision(body []byte) (reason Reason) {
	var fields map[string]any
	_ = digest.ParseStrictJSON(body, &fields) // it has been decoded before
	walk("", fields, func(at string, value any) {
		// The input of an action or of a runbook has its name one level up.
		at = strings.TrimSuffix(strings.TrimSuffix(at, ".value"), ".default")
		name := at[strings.LastIndexByte(at, '.')+1:]
		if written, _ := value.(string); secret.FindLiterals(name+": "+written+"\n"+written) != nil {
			reason = seemSecret
		}
	})
	return reason
}
