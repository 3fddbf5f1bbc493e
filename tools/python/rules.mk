# The Python package.
# make wheel          leaves it in $(BUILD), with libpdata inside
# make install-python installs it for Debian's Python, to use the installed libpdata
# make python-tools   installs the libraries that its tests use, from conda-forge

PYTHON_SOURCE := tools/python
PYTHON_BUILD := $(BUILD)/$(PYTHON_SOURCE)
WHEEL_DIR ?= $(BUILD)
PYTHON_DIR ?= $(PREFIX)/lib/python3/dist-packages
PYTHON_HEADERS = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

$(PYTHON_BUILD)/native.o $(BUILD)/tidy/$(PYTHON_SOURCE)/native.c.passed: \
	private PROJECT_FLAGS += -isystem $(PYTHON_HEADERS)
$(PYTHON_BUILD)/native.o: | python-headers

python-headers:
	$(if $(wildcard $(PYTHON_HEADERS)/Python.h),,$(error cannot find Python.h for $(PYTHON). \
		On Debian, install: python3-dev))

$(PYTHON_BUILD)/whole.so: $(PYTHON_BUILD)/native.o $(BUILD)/libpdata.a
	$(LINK) -shared -s -Wl,--exclude-libs,ALL $^ $(LIBRARY_LIBS) -o $@

$(PYTHON_BUILD)/thin.so: $(PYTHON_BUILD)/native.o $(BUILD)/$(SHARED)
	$(LINK) -shared $^ -o $@

wheel: $(PYTHON_BUILD)/whole.so
	$(PYTHON) -B $(PYTHON_SOURCE)/backend.py $(VERSION) $< '$(WHEEL_DIR)'

install-python: $(PYTHON_BUILD)/thin.so
	$(call put,755,$(PYTHON_DIR)/pdata/_native.abi3.so) <$<
	$(INSTALL) -m 644 $(wildcard $(PYTHON_SOURCE)/pdata/*.*) '$(DESTDIR)$(PYTHON_DIR)/pdata'
	$(call put,755,$(BINDIR)/pdata-dataset) <$(PYTHON_SOURCE)/pdata-dataset

PYTHON_TOOLS := build-python

python-tools: $(PYTHON_TOOLS)/test-environment.txt

$(PYTHON_TOOLS)/test-environment.txt: $(PYTHON_SOURCE)/test-environment.txt
	if command -v micromamba >/dev/null; then \
		$(RM) -r $(@D) && \
		micromamba create -y -q --no-pyc -p '$(abspath $(@D))' --override-channels \
			-c conda-forge -f $< && cp $< $@; \
	else \
		echo 'There is no micromamba, so most tests of the Python package will be skipped.'; \
	fi

lint-python:
	MYPYPATH=$(PYTHON_SOURCE) mypy --cache-dir $(BUILD)/mypy-package --strict -p pdata -m backend

.PHONY: python-headers wheel install-python python-tools lint-python
-include $(PYTHON_BUILD)/native.d
