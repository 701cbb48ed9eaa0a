package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// encodeVars writes extra vars, with each text marked so that Ansible never takes it for a template.
func encodeVars(vars map[string]expr.Value) ([]byte, error) {
	marked := map[string]expr.Value{}
	for name, value := range vars {
		var err error
		if marked[name], err = markTexts(value); err != nil {
			return nil, fmt.Errorf("the var %s %w", name, err)
		}
	}
	return json.Marshal(marked)
}

func markTexts(value expr.Value) (_ expr.Value, err error) {
	switch v := value.(type) {
	case string:
		if !utf8.ValidString(v) {
			return nil, errors.New("is not UTF-8 text: pass it in base64")
		}
		return map[string]string{"__ansible_unsafe": v}, nil
	case []expr.Value:
		list := make([]expr.Value, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			list[i], err = markTexts(v[i])
		}
		return list, err
	case map[string]expr.Value:
		object := map[string]expr.Value{}
		for key, item := range v {
			// A key cannot be marked.
			if strings.Contains(key, "{{") || strings.Contains(key, "{%") || strings.HasPrefix(key, "__ansible") {
				return nil, errors.New("has a key that Ansible would evaluate")
			}
			if object[key], err = markTexts(item); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return value, nil
}
