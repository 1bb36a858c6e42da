const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const evidence = workspace.createFileSystemWatcher("**/*.evidence.json");
  context.subscriptions.push(evidence);
  client = new LanguageClient(
    "rulec",
    { command: workspace.getConfiguration("rulec").get("path"), args: ["lsp"] },
    { documentSelector: [{ language: "rulec" }], synchronize: { fileEvents: evidence } },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
