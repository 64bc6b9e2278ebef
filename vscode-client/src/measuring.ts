/** Has a loop measured, and shows the result in a panel that can run no script. */

import { createHash, randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { WorkDoneProgress } from "vscode-languageclient/node";
import { labelOf } from "./loops";
import { LoopReference, Measurement, measurementRequest, measureRequest } from "./protocol";
import { Server } from "./server";
import { Subscriptions } from "./subscriptions";
import { plainText } from "./text";

const UNTRUSTED = "Measuring runs this file's code, so it needs a trusted workspace.";

/** The colours that the server's style asks for. */
const THEME = `
:root {
  --text: var(--vscode-foreground);
  --muted: var(--vscode-descriptionForeground);
  --card: var(--vscode-editor-background);
  --inset: var(--vscode-textCodeBlock-background);
  --rule: var(--vscode-contrastBorder, color-mix(in srgb, var(--text) 20%, transparent));
  --blue: var(--vscode-charts-blue);
  --grey: color-mix(in srgb, var(--text) 50%, var(--card));
}
body { padding: 1em; line-height: 1.5; }
code { font-family: var(--vscode-editor-font-family); }
`;

export class Measurements {
  private panel: vscode.WebviewPanel | undefined;

  constructor(
    private readonly server: Server,
    subscriptions: Subscriptions,
  ) {
    subscriptions.push({ dispose: () => void this.panel?.dispose() });
  }

  async measure(reference: LoopReference): Promise<void> {
    requireTrust();
    const loop = this.server.loop(reference);
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: plainText(`Measuring ${loop ? labelOf(loop) : "the loop"}`),
      cancellable: true,
    };
    const result = await vscode.window.withProgress(options, (progress, token) =>
      this.request(reference, progress, token),
    );
    if (result?.measured) {
      this.show(result);
    } else if (result) {
      throw new Error(`${result.place}: ${result.summary}.`);
    }
  }

  async showLatest(reference: LoopReference): Promise<void> {
    const client = await this.server.running();
    this.show(await client.sendRequest(measurementRequest, reference));
  }

  /** The client library would put the progress in the status bar, with no button to cancel. */
  private async request(
    { uri, id, fix }: LoopReference,
    progress: vscode.Progress<{ message?: string; increment?: number }>,
    token: vscode.CancellationToken,
  ): Promise<Measurement | null> {
    const client = await this.server.running();
    const workDoneToken = randomUUID();
    let shown = 0;
    const listening = client.onProgress(WorkDoneProgress.type, workDoneToken, (step) => {
      if (step.kind === "report") {
        const increment = Math.max((step.percentage ?? 0) - shown, 0);
        shown += increment;
        progress.report({ message: step.message, increment });
      }
    });
    try {
      return await client.sendRequest(measureRequest, { uri, id, fix, workDoneToken }, token);
    } catch (error) {
      if (token.isCancellationRequested) {
        return null;
      }
      throw error;
    } finally {
      listening.dispose();
    }
  }

  private show(result: Measurement): void {
    const panel = this.panel ?? this.openPanel();
    panel.title = `Measured ${result.place}`;
    panel.webview.html = pageOf(result);
    panel.reveal(panel.viewColumn, true);
  }

  private openPanel(): vscode.WebviewPanel {
    this.panel = vscode.window.createWebviewPanel(
      "lanewise.measurement",
      "Measurement",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: false, enableForms: false, localResourceRoots: [] },
    );
    this.panel.onDidDispose(() => {
      this.panel = undefined;
    });
    return this.panel;
  }
}

function requireTrust(): void {
  if (!vscode.workspace.isTrusted) {
    throw new Error(UNTRUSTED);
  }
}

function pageOf({ html, style }: Measurement): string {
  const sheet = THEME + style;
  const hash = createHash("sha256").update(sheet).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<style>${sheet}</style>
</head>
<body>${html}</body>
</html>`;
}
