import { key, save } from "../api/client";
import { useAction } from "../api/resource";
import { Card } from "../ui/parts";

const MAX_INLINE = 1500;

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** The key itself is left out, since such a line gets passed around. */
export function Curl({ path, body }: { path: string; body: string }) {
  const copying = useAction<string>();
  const inline = body.length <= MAX_INLINE;
  const line = [
    `curl ${quoted(new URL(path, location.href).href)}`,
    ...(key.value ? [`-H "Authorization: Bearer $WEIR_API_KEY"`] : []),
    `-H 'Content-Type: application/json'`,
    `-d ${inline ? quoted(body) : "@request.json"}`,
  ].join(" \\\n  ");
  const buttons = (
    <div class="row">
      {!inline && (
        <button onClick={() => save("request.json", new Blob([body]))}>
          Download request.json
        </button>
      )}
      {isSecureContext && (
        <button
          onClick={() => copying.run(() => navigator.clipboard.writeText(line).then(() => line))}
        >
          {copying.error ? "Copying was refused" : copying.value === line ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
  return (
    <Card title="The same with curl" aside={buttons}>
      <pre aria-label="curl">{line}</pre>
    </Card>
  );
}
