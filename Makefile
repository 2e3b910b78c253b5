# Needs Python 3.11 or later. `lint` also needs Node.js.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint wheel bench gallery browser other-browsers

demo: .venv/product
	$(BIN)/planefold explain penguins -o penguins.html

test: .venv/test browser other-browsers
	$(BIN)/pytest -n 2 --dist worksteal

# Neither a browser, nor a process of its own, nor a slow test.
quick: .venv/test
	$(BIN)/pytest -n 2 --dist worksteal -m "not (browser or subprocess or slow)"

lint: .venv/test node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

wheel: .venv/product
	$(BIN)/python .ci/wheel.py

bench: .venv/bench browser
	$(BIN)/python -m benchmarks

gallery: browser
	$(BIN)/python docs/gallery.py
	$(BIN)/python docs/lesson_prompts.py

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/test: .venv/product
	$(BIN)/pip install --quiet -e ".[models]" --group test
	touch $@

.venv/bench: .venv/test
	$(BIN)/pip install --quiet --group bench
	$(PYTHON) -m venv .venv/transformer-lens
	$(BIN)/pip --python .venv/transformer-lens install --quiet --group transformer-lens
	touch $@

# The system's Chromium if there is one or root can install it, and otherwise Playwright's own.
browser: .venv/test
	@command -v chromium || command -v chromium-browser \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
	|| $(BIN)/playwright install chromium

# Firefox and WebKit, for tests/browsers. Those tests skip one that is missing, unless CI is set.
other-browsers: .venv/test
	@command -v firefox-esr && command -v WebKitWebDriver && command -v Xvfb \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq \
	&& apt-get install -y -qq --no-install-recommends firefox-esr webkit2gtk-driver xvfb; } \
	|| echo "To test in Firefox and WebKit, install firefox-esr, webkit2gtk-driver and xvfb."
	@command -v geckodriver || command -v $(BIN)/geckodriver \
	|| { micromamba create -y -q -p "$(CURDIR)/.venv/gecko" -c conda-forge geckodriver \
	&& ln -sf ../gecko/bin/geckodriver $(BIN); } \
	|| echo "To test in Firefox, install geckodriver."

node_modules: package.json
	npm install --silent
	touch $@
