#!/usr/bin/env bash
# Bundles the parts of D3 that the maps use. Needs Node.js 26.
set -euo pipefail
report="$(cd "$(dirname "$0")/../src/isogloss/report" && pwd)"
cd "$(mktemp -d)"
npm install --silent --no-save d3-geo@3 d3-selection@3 d3-zoom@3 esbuild
cat > parts.js <<'PARTS'
export { geoPath, geoTransform } from "d3-geo";
export { pointer, select } from "d3-selection";
export { zoom, zoomIdentity } from "d3-zoom";
PARTS
npx esbuild parts.js --bundle --minify --global-name=d3 --log-level=error \
    --banner:js="/* D3, by Mike Bostock, under the ISC licence */" --outfile="$report/d3.js"
cat node_modules/d3-{geo,zoom,ease}/LICENSE > "$report/d3.LICENSE"
