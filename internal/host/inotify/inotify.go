// Package inotify decodes what is read from a descriptor of inotify(7). It is empty on other systems than Linux.
package inotify
