# Install into the image's environment: pinned, compiled to bytecode, and without test suites.
set -eu
cd /tools
./uv pip install --quiet --no-cache --python /opt/hedgerow --constraints constraints.txt "$@"
rm /opt/hedgerow/.lock
find /opt/hedgerow/lib -type d -name tests -prune -exec rm -r {} +
python -m compileall -q -j 0 /opt/hedgerow/lib
