import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { clamp, count } from "../format";

/** More are drawn as the list is scrolled. */
const PAGE = 100;

export interface Findable {
  kind: string;
  name: string;
  /** Searched too, but not shown. */
  also?: string[];
}

interface Props<T> {
  label: string;
  items: T[];
  describe: (item: T) => Findable;
  onChoose: (item: T) => void;
}

export function Search<T>({ label, items, describe, onChoose }: Props<T>) {
  const [field, id] = [useRef<HTMLInputElement>(null), useId()];
  const [{ text, active, drawn }, set] = useState({ text: "", active: 0, drawn: PAGE });
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active, text]);
  const words = text.toLowerCase().split(/\s+/);
  const matches = (item: T) => {
    const { kind, name, also = [] } = describe(item);
    const known = [name, kind, ...also].join(" ").toLowerCase();
    return words.every((word) => known.includes(word));
  };
  const found = text ? items.filter(matches) : [];
  const type = (text: string) => set({ text, active: 0, drawn: PAGE });
  const choose = (item: T | undefined) => (item !== undefined && onChoose(item), type(""));
  const onKeyDown = (event: KeyboardEvent) => {
    const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    const next = clamp(active + step, 0, Math.max(found.length - 1, 0));
    if (step !== 0) set({ text, active: next, drawn: Math.max(drawn, next + 1) });
    else if (event.key === "Enter") choose(found[active]);
    else if (event.key === "Escape" && text) type("");
    else return;
    event.preventDefault();
  };
  const onScroll = ({ currentTarget: list }: { currentTarget: HTMLElement }) => {
    const nearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
    if (nearEnd) set((old) => ({ ...old, drawn: drawn + PAGE }));
  };
  return (
    <div class="search">
      <input
        ref={field}
        role="combobox"
        aria-label={label}
        aria-expanded={text !== ""}
        aria-controls={id}
        aria-activedescendant={`${id}-${active}`}
        placeholder={`${label}  ( / )`}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      {text && (
        <ul id={id} role="listbox" onScroll={onScroll}>
          <li class="muted">
            {found.length > 0 ? `${count(found.length)} found` : "Nothing has that in it"}
          </li>
          {found.slice(0, drawn).map((item, i) => (
            <li
              id={`${id}-${i}`}
              role="option"
              aria-selected={i === active}
              onClick={() => choose(item)}
            >
              <strong>{describe(item).kind}</strong> {describe(item).name}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
