package mock

import (
	"net/http"
	"slices"
	"strings"
)

func (f *Forge) routeGitHub(mux *http.ServeMux) {
	const repo = " /api/v3/repos/" + ForgeRepository
	mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, r *http.Request) {
		if forgeTokenOf(r) == ForgeAppToken {
			replyJSON(w, http.StatusForbidden, fields{"message": "Resource not accessible by integration"})
			return
		}
		replyJSON(w, http.StatusOK, fields{"id": ForgeBot})
	})
	mux.HandleFunc("POST"+repo+"/statuses/{commit}", f.setGitHubStatus)
	mux.HandleFunc("GET"+repo+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.openPulls(), gitHubPull)
	})
	mux.HandleFunc("GET"+repo+"/pulls/{number}", f.getPull(gitHubPull))
	mux.HandleFunc("GET"+repo+"/pulls/{number}/files", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.pulls[numberIn(r, "number")].Files, func(file string) fields {
			name, former, _ := strings.Cut(file, " ")
			return fields{"filename": name, "previous_filename": former}
		})
	})
	mux.HandleFunc("GET"+repo+"/issues/{number}/comments", func(w http.ResponseWriter, r *http.Request) {
		replyPage(w, r, f.commentsOn(numberIn(r, "number")), gitHubComment)
	})
	mux.HandleFunc("POST"+repo+"/issues/{number}/comments", f.postComment)
	mux.HandleFunc("PATCH"+repo+"/issues/comments/{id}", f.editComment)
	mux.HandleFunc("DELETE"+repo+"/issues/comments/{id}", f.deleteComment)
}

func (f *Forge) setGitHubStatus(w http.ResponseWriter, r *http.Request) {
	body, commit := bodyOf(r), r.PathValue("commit")
	switch {
	case isUnknownCommit(r):
		replyJSON(w, http.StatusUnprocessableEntity, fields{"message": "No commit found for SHA: " + commit})
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, body["state"]):
		replyJSON(w, http.StatusUnprocessableEntity, fields{"message": "Validation Failed"})
	default:
		status := CommitStatus{body["context"], body["state"], body["description"], body["target_url"]}
		f.statuses[commit] = append(f.statuses[commit], status)
		replyJSON(w, http.StatusCreated, fields{"state": status.State})
	}
}

func gitHubPull(pull PullRequest) fields {
	state, from := "open", 1
	if pull.Closed {
		state = "closed"
	}
	if pull.Fork {
		from = 2
	}
	return fields{
		"number": pull.Number, "state": state,
		"head": fields{"sha": pull.Head, "repo": fields{"id": from}},
		"base": fields{"ref": pull.Base, "repo": fields{"id": 1}},
	}
}

func gitHubComment(c Comment) fields {
	out := fields{"id": c.ID, "body": c.Body, "user": fields{"id": c.Author, "type": "User"}}
	if c.ViaApp != 0 {
		out["performed_via_github_app"] = fields{"id": c.ViaApp}
	}
	if c.Author == 0 {
		out["user"] = fields{"id": 1000 + c.ViaApp, "type": "Bot"}
	}
	return out
}
