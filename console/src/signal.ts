import { useLayoutEffect, useState } from "preact/hooks";

/** A value of the whole page, which components may follow. */
export class Signal<T> {
  private readonly followers = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const follower of this.followers) follower(value);
  }

  /** A hook. */
  use(): T {
    const [, follow] = useState(this.value);
    useLayoutEffect(() => {
      this.followers.add(follow);
      follow(this.value);
      return () => void this.followers.delete(follow);
    }, []);
    return this.value;
  }
}
