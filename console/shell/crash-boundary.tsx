import { Component, type ReactNode } from "react";
import { Failure } from "../ui/feedback.js";

/** A page that fails to draw says so, and leaves the navigation working. */
export class CrashBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Failure error={error} onRetry={() => this.setState({ error: undefined })} /> : this.props.children;
  }
}
