package compose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var shopInput = Input{Name: "shop", Handover: 10 * time.Second}

// judged returns the refusal, or else whether the proxy follows.
func judged(t *testing.T, files testkit.Files) string {
	t.Helper()
	result, err := load(t, files, shopInput)
	testkit.Must(t, err)
	switch {
	case len(result.Flaws) > 0:
		return result.Flaws[0].Message + " | " + result.Flaws[0].Hint
	case result.Stack.Service("web").StartFirst.ProxyFollows:
		return "follows"
	}
	testkit.Contains(t, fmt.Sprint(result.Warnings), "asks for each replica by name")
	return "no promise"
}

func TestAnNginxThatWouldKeepTheOldAddressIsRefused(t *testing.T) {
	const once, soon = "it looks up web only when it starts", "resolver 127.0.0.11 valid=1s ipv6=off; "
	for config, want := range map[string]string{
		"location / { proxy_pass http://web:8080; }":                              once,
		"location / {\r\n  proxy_pass http://web:${PORT}/;\r\n}":                  once,
		"fastcgi_pass web:9000;":                                                  once,
		soon + "proxy_pass http://web;":                                           once,
		"upstream app { server web:80 fail_timeout=0; } proxy_pass http://app;":   once,
		"proxy_pass http://shop-web-1:80;":                                        "set $backend shop-web-1;",
		"resolver 127.0.0.11; set $u http://web:80; proxy_pass $u;":               "keeps an answer for 10m",
		"resolver 127.0.0.11 valid=30; proxy_pass http://web:80$request_uri;":     "for 30s, and the handover is 10s",
		soon + "resolver 8.8.8.8; set $u \"web\"; proxy_pass http://$u;":          "no promise",
		soon + "upstream web { server web:80 resolve; } proxy_pass http://web;":   "no promise",
		"server_name web; # proxy_pass http://web;\nproxy_pass http://webmail:1;": "no promise",
		soon + "set $backend shop-web-1; proxy_pass http://$backend:8080;":        "follows",
	} {
		files := testkit.Files{
			"compose.yaml": startsFirst + "  front: {image: nginx, volumes: ['./site.conf:/etc/nginx/conf.d/default.conf:ro']}", "site.conf": config,
		}
		testkit.Contains(t, config+" => "+judged(t, files), want)
	}
}

func TestAProxysConfigurationIsFoundWhereverTheReleaseHasIt(t *testing.T) {
	const refused, plain = "nginx in service front would keep", "proxy_pass http://web:8080;"
	for front, want := range map[string]string{
		"{image: nginx, volumes: ['./nginx:/etc/nginx/conf.d']}": refused,
		"{build: nginx}": refused,
		"{image: nginx, configs: [{source: c, target: /etc/nginx/nginx.conf}]}\nconfigs: {c: {file: nginx/site.conf}}":    refused,
		"{image: nginx, configs: [{source: c, target: /etc/nginx/nginx.conf}]}\nconfigs: {c: {content: '" + plain + "'}}": refused,
		"{image: nginx, volumes: ['./nginx:/etc/nginx'], depends_on: {web: {condition: service_started, restart: true}}}": "no promise",
		"{image: worker, volumes: ['./nginx:/src/nginx']}":                                                                "no promise",
		"{image: nginx, volumes: ['/etc/nginx:/etc/nginx:ro']}":                                                           "no promise",
	} {
		testkit.Contains(t, front+" => "+judged(t, testkit.Files{
			"compose.yaml": startsFirst + "  front: " + front, "nginx/site.conf": plain,
			"nginx/Dockerfile": "FROM nginx\nCOPY --chown=1 ./site.conf /etc/nginx/conf.d/\n",
		}), want)
	}
}

func TestTheShownProxyFollowsOnlyTheReplicasThatItNames(t *testing.T) {
	_, shown, _ := strings.Cut(judged(t, testkit.Files{"compose.yaml": startsFirst + "    ports: ['80:80']"}), "\nservices:\n")
	for more, want := range map[string]string{
		"":               "follows",
		"    scale: 2\n": "no promise",
		"    labels: {traefik.http.routers.web.rule: Host(`a`)}\n": "no promise",
	} {
		testkit.Equal(t, more, judged(t, testkit.Files{"compose.yaml": startsFirst + more + shown}), want)
	}
}
