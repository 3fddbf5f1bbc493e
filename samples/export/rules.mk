# The page and the script of SVG flame graphs are built into pdata with sed and od alone.
# make node-tools   installs the page's linters, and the viewers that the tests open exports in
# make lint-page    checks the page's source
# make bench-export measures folded stacks and the page

PAGE := samples/export/page
PAGE_BUILD := $(BUILD)/$(PAGE)
PAGE_MODULES := $(filter-out $(PAGE)/main.js $(PAGE)/svg.js,$(sort $(wildcard $(PAGE)/*.js)))

# Modules become one script by losing their imports and exports, so they share one namespace.
# Only the last may do anything but declare.
JOIN_MODULES = mkdir -p $(@D) && sed -e '/^import .*;$$/d' -e 's/^export //' $^ >$@

$(PAGE_BUILD)/main.js: $(PAGE_MODULES) $(PAGE)/main.js
	$(JOIN_MODULES)

$(PAGE_BUILD)/svg.js: $(PAGE)/search.js $(PAGE)/svg.js
	$(JOIN_MODULES)

$(PAGE_BUILD)/page.html: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_BUILD)/main.js
	sed -e '/href="page.css"/{' -e 's/.*/<style>/' -e 'r $(PAGE)/page.css' -e 'a </style>' -e '}' \
		-e '/src="main.js"/{' -e 's/.*/<script type="module">/' -e 'r $(PAGE_BUILD)/main.js' \
		-e 'a </script>' -e '}' $< >$@

$(PAGE_BUILD)/%.inc: $(PAGE_BUILD)/%
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(BUILD)/samples/export/page_write.o: $(PAGE_BUILD)/page.html.inc
$(BUILD)/samples/export/flame_svg.o: $(PAGE_BUILD)/svg.js.inc

# Outside the source folders, where any C file would be built.
NODE_TOOLS := build-node
NODE_BIN := $(NODE_TOOLS)/node_modules/.bin

node-tools: $(NODE_TOOLS)/package.json

$(NODE_TOOLS)/package.json: $(PAGE)/package.json
	mkdir -p $(@D) && cp $< $@
	cd $(@D) && npm install --no-package-lock --ignore-scripts --no-audit --no-fund

lint-page: node-tools
	$(NODE_BIN)/tsc --project $(PAGE)
	NODE_PATH=$(NODE_TOOLS)/node_modules $(NODE_BIN)/eslint --config $(PAGE)/eslint.config.cjs $(PAGE)
	$(NODE_BIN)/prettier --check $(PAGE)

bench-export: $(BUILD)/pdata
	PDATA=$(abspath $<) PYTHONPATH=tests $(PYTHON) -B -m tests.bench.exports

.PHONY: node-tools lint-page bench-export
