# Real parts for the deployment tests. Run as root on Debian: buildah and debootstrap need it.

DEBIAN_PROGRAMS := /usr/bin/buildah /usr/bin/prometheus /usr/sbin/debootstrap
KUBERNETES      := .tools/kubernetes/bin/kubectl
BASE_SYSTEM     := .tools/base/usr/bin/python3

$(DEBIAN_PROGRAMS) &:
	apt-get update --quiet=2
	DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends \
		$(notdir $(DEBIAN_PROGRAMS))

$(KUBERNETES):
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/kubernetes --channel conda-forge \
		docker-compose etcd kubernetes-client kubernetes-server

# Stands in for the image's default base, so that the tests pull nothing from a registry.
$(BASE_SYSTEM): | /usr/sbin/debootstrap
	rm -rf .tools/base .tools/base.partial
	mkdir -p .tools
	/usr/sbin/debootstrap --variant=minbase --include=python3-venv bookworm .tools/base.partial \
		> .tools/base.log
	rm -rf .tools/base.partial/var/cache/apt .tools/base.partial/var/lib/apt/lists
	mv .tools/base.partial .tools/base

.PHONY: test-deploy

test-deploy: $(READY) $(DEBIAN_PROGRAMS) $(KUBERNETES) $(BASE_SYSTEM)
	$(BIN)/pytest -m deploy tests/deploy
