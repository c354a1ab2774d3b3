import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { Operator } from "../api/dumps";
import { clamp, count } from "../format";

const SHOWN = 10;

export function Search({ operators, goTo }: { operators: Operator[]; goTo: (id: string) => void }) {
  const field = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  const words = text.toLowerCase().split(/\s+/);
  const matches = ({ name, type, outputs }: Operator) => {
    const known = [name, type, ...outputs.map((slot) => slot.name)].join(" ").toLowerCase();
    return words.every((word) => known.includes(word));
  };
  const found = text ? operators.filter(matches) : [];
  const shown = found.slice(0, SHOWN);
  const choose = (operator: Operator | undefined) => {
    if (operator) goTo(operator.id);
    setText("");
  };
  const onKeyDown = ({ key }: KeyboardEvent) => {
    const step = Number(key === "ArrowDown") - Number(key === "ArrowUp");
    if (key === "Enter" || key === "Escape") choose(key === "Enter" ? shown[active] : undefined);
    setActive(step === 0 ? 0 : clamp(active + step, 0, shown.length - 1));
  };
  return (
    <div class="search">
      <input
        ref={field}
        role="combobox"
        aria-label="Find an operator"
        aria-expanded={text !== ""}
        aria-controls="matches"
        aria-activedescendant={`match-${active}`}
        placeholder="Find an operator  ( / )"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {text && (
        <ul id="matches" role="listbox">
          {shown.map((operator, i) => (
            <li
              id={`match-${i}`}
              role="option"
              aria-selected={i === active}
              onClick={() => choose(operator)}
            >
              <strong>{operator.type}</strong> {operator.name}
            </li>
          ))}
          {found.length > SHOWN && <li class="muted">and {count(found.length - SHOWN)} more</li>}
          {found.length === 0 && <li class="muted">No name, type or output has that in it</li>}
        </ul>
      )}
    </div>
  );
}
