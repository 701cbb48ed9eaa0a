package rig

import (
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ImportRequest encrypts files to a project's key, as deployctl does.
func (r *Rig) ImportRequest(project string, vars map[string]string, files ...imports.File) *deployv1.ImportFilesRequest {
	r.T.Helper()
	keys, err := r.API("admin").Secrets.GetRecipients(r.T.Context(), &deployv1.GetRecipientsRequest{Projects: []string{project}})
	testkit.Must(r.T, err)
	encrypted, err := wire.EncryptedFiles(files, keys.GetRecipients()[0].GetKey())
	testkit.Must(r.T, err)
	return &deployv1.ImportFilesRequest{Project: project, Files: encrypted, Vars: vars}
}

// Import replaces what a project has imported, and reports whether that changed anything.
func (r *Rig) Import(project string, vars map[string]string, files ...imports.File) bool {
	r.T.Helper()
	res, err := r.API("admin").Projects.ImportFiles(r.T.Context(), r.ImportRequest(project, vars, files...))
	testkit.Must(r.T, err)
	return res.GetChanged()
}
