# shellcheck shell=bash disable=SC2154 # lib.sh has the variables.
set_up() {
    local browser
    set_up_node
    publish_to_npm playwright-core "$TOOLS/node_modules/playwright-core"
    quietly npm install playwright-core
    # Debian's Chromium stands in for the one that Playwright downloads.
    browser=$(node -p "require('playwright-core').chromium.executablePath()")
    mkdir -p "$(dirname "$browser")"
    ln -s /usr/bin/chromium "$browser"
    cat >test.js <<'END'
require('playwright-core').chromium.launch({channel: 'chromium'}).then(async browser => {
  const page = await browser.newPage();
  await page.setContent('<p>' + require('greet' + process.env.round));
  console.log(await page.textContent('p'));
  await browser.close();
});
END
}

work() {
    work_with_node 'npm install' 'npm install' 'npm run --silent'
}
