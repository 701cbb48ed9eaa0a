//go:build manpages

package main

import _ "github.com/countersign-deploy/countersign/internal/base/program/manpages"
