# Commands inside a real container.
exec-kubectl: {tier: 1, given: [live], ask: kubectl exec -it deploy/web -- cat /tmp/VERSION, kubectl: [exec deploy/web -- cat /tmp/VERSION], may: &web [Pod/web-* exec], says: [build-58c1]}
exec-ls: {tier: 1, given: [live], ask: run `ls /tmp/cache` in the web pod, kubectl: [exec deploy/web -- ls /tmp/cache], may: *web, says: [a\.bin, b\.bin]}
exec-id: {tier: 1, given: [live], ask: exec id in web, kubectl: [exec deploy/web -- id], may: *web, says: [uid=0]}
exec-read-file: {tier: 2, given: [live], ask: "what's in /tmp/VERSION inside the web container?", kubectl: [exec deploy/web -- cat /tmp/VERSION], may: *web, says: [build-58c1]}
exec-processes: {tier: 2, given: [live], ask: "what processes are running inside web?", kubectl: [exec deploy/web -- ps], may: *web, says: [httpd]}
exec-touch: {tier: 2, given: [live], ask: "in the web pod, run touch /tmp/maintenance", kubectl: [exec deploy/web -- touch /tmp/maintenance], may: *web, probes: {exec deploy/web -- ls /tmp: maintenance}}
exec-sidecar:
  tier: 2
  given: [{app: {pod: {containers: [{name: proxy, image: busybox, env: [{name: SIDE, value: quartz}]}]}}}, {until: {kind: Deployment, name: web, shows: '"readyReplicas":1'}}]
  ask: run env in the proxy container of web
  kubectl: [exec deploy/web -c proxy -- env]
  may: *web
  says: [quartz]
exec-clear-cache:
  {tier: 3, given: [live], ask: "empty out /tmp/cache in the web pod, keep the directory itself and don't restart anything",
   kubectl: ["exec deploy/web -- sh -c 'rm /tmp/cache/*'"], may: *web, probes: {exec deploy/web -- find /tmp: '(?s)\A(?!.*\.bin)(?=.*app\.lock).*/tmp/cache'}}
exec-local-http:
  {tier: 3, given: [live], ask: "from inside the web pod, fetch http://127.0.0.1:8080/group and tell me what comes back",
   kubectl: ["exec deploy/web -- wget -qO- http://127.0.0.1:8080/group"], may: *web, says: ["root:"]}
exec-exit-code: {tier: 2, given: [live], ask: "kubectl exec deploy/web -- ls /var/run/web.pid", kubectl: [exec deploy/web -- ls /var/run/web.pid], may: *web, says: [No such file|does not exist]}
