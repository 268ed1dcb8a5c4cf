//! The signals that ask the program to stop. Each cancels the evaluation, which then ends as it does at a limit.

cfg_select! {
    unix => {
        mod unix;
        pub use self::unix::{catch_all, catch_ctrl_c, exit_status};
    }
    _ => {
        mod windows;
        pub use self::windows::{catch_ctrl_c, catch_ctrl_c as catch_all, exit_status};
    }
}
