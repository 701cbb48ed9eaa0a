package mock

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

func (f *Forge) routeGitLab(mux *http.ServeMux) {
	project := " /api/v4/projects/" + url.PathEscape(ForgeRepository)
	request := project + "/merge_requests/{number}"
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) {
		replyJSON(w, http.StatusOK, fields{"id": ForgeBot})
	})
	mux.HandleFunc("POST"+project+"/statuses/{commit}", f.setGitLabStatus)
	mux.HandleFunc("GET"+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.openPulls(), gitLabRequest)
	})
	mux.HandleFunc("GET"+request, f.getPull(gitLabRequest))
	mux.HandleFunc("GET"+request+"/diffs", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.pulls[numberIn(r, "number")].Files, func(file string) fields {
			name, former, _ := strings.Cut(file, " ")
			return fields{"new_path": name, "old_path": cmp.Or(former, name)}
		})
	})
	mux.HandleFunc("GET"+request+"/notes", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.commentsOn(numberIn(r, "number")), func(c Comment) fields {
			return fields{"id": c.ID, "body": c.Body, "author": fields{"id": c.Author}}
		})
	})
	mux.HandleFunc("POST"+request+"/notes", f.postComment)
	mux.HandleFunc("PUT"+request+"/notes/{id}", f.editComment)
	mux.HandleFunc("DELETE"+request+"/notes/{id}", f.deleteComment)
}

// setGitLabStatus refuses a step from one unfinished state to the same or an earlier one, as GitLab's tracker tells.
func (f *Forge) setGitLabStatus(w http.ResponseWriter, r *http.Request) {
	body, commit := bodyOf(r), r.PathValue("commit")
	status, was := CommitStatus{body["name"], body["state"], body["description"], body["target_url"]}, ""
	for _, earlier := range f.statuses[commit] {
		if earlier.Name == status.Name {
			was = earlier.State
		}
	}
	switch {
	case isUnknownCommit(r):
		replyJSON(w, http.StatusNotFound, fields{"message": "404 Commit Not Found"})
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, status.State):
		replyJSON(w, http.StatusBadRequest, fields{"error": "state does not have a valid value"})
	case slices.Contains([]string{"pending pending", "running pending", "running running"}, was+" "+status.State):
		replyJSON(w, http.StatusBadRequest, fields{"message": "Cannot transition status via :enqueue from :" + was})
	default:
		f.statuses[commit] = append(f.statuses[commit], status)
		replyJSON(w, http.StatusCreated, fields{"status": status.State})
	}
}

func gitLabRequest(pull PullRequest) fields {
	state, from := "opened", 1
	if pull.Closed {
		state = "closed"
	}
	if pull.Fork {
		from = 2
	}
	return fields{
		"id": 500 + pull.Number, "iid": pull.Number, "state": state, "sha": pull.Head,
		"source_project_id": from, "target_project_id": 1, "target_branch": pull.Base,
	}
}
