// Command json-key is a plugin that keeps one key of a JSON file at a value. It takes path, key and value.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

type request struct {
	Call string
	With struct {
		Path, Key string
		Value     json.RawMessage
	}
}

type answer struct {
	Protocol int    `json:"protocol"`
	Change   string `json:"change"`
	Error    string `json:"error,omitempty"`
}

func main() {
	var req request
	out := answer{Protocol: 1}
	err := json.NewDecoder(os.Stdin).Decode(&req)
	if err == nil {
		out.Change, err = converge(req)
	}
	if err != nil {
		out.Error = err.Error()
	}
	if json.NewEncoder(os.Stdout).Encode(out) != nil {
		os.Exit(1)
	}
}

// converge words the change that is needed, and makes it if the call is apply.
func converge(req request) (change string, err error) {
	in, settings := req.With, map[string]json.RawMessage{}
	if in.Path == "" || in.Key == "" || in.Value == nil {
		return "", errors.New("with needs path, key and value")
	}
	content, err := os.ReadFile(in.Path)
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	if settings == nil || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return "", errors.Join(fmt.Errorf("%s contains no JSON object", in.Path), err)
	}
	// Marshal compacts both, so that spacing makes no difference.
	was, _ := json.Marshal(settings[in.Key])
	if wanted, _ := json.Marshal(in.Value); bytes.Equal(was, wanted) {
		return "", nil
	}
	if req.Call == "check" {
		return "set " + in.Key + " in " + in.Path, nil
	}
	settings[in.Key] = in.Value
	if content, err = json.MarshalIndent(settings, "", "  "); err != nil {
		return "", err
	}
	// By way of a new file, so that an apply that is cut short can be repeated.
	if err := os.WriteFile(in.Path+".new", append(content, '\n'), 0o644); err != nil {
		return "", err
	}
	return "", os.Rename(in.Path+".new", in.Path)
}
