# licold links this and the sandbox, and no parser of anything.
licol_layer(licol_keeper supervisor/daemon daemon/keeper.cpp daemon/open_guard.cpp daemon/relay.cpp)
target_link_libraries(licol_keeper PUBLIC licol_sandbox)
licol_helper_program(licold daemon/main.cpp)
target_link_libraries(licold PRIVATE licol_keeper)

add_subdirectory(eval)
add_subdirectory(gateway)
add_subdirectory(protocol)
add_subdirectory(secrets)

licol_layer(licol_shim_streams supervisor/wrap wrap/shim_streams.cpp)
target_link_libraries(licol_shim_streams PUBLIC licol_sandbox)
licol_helper_program(licol-shim wrap/shim.cpp)
target_link_libraries(licol-shim PRIVATE licol_shim_streams)

licol_layer(licol_supervisor supervisor
            approvals/always.cpp approvals/desk.cpp approvals/mailbox.cpp approvals/reviewer.cpp
            cli/agent_request.cpp cli/approval_commands.cpp cli/chosen_run.cpp cli/diff_command.cpp
            cli/doctor.cpp cli/gc_command.cpp cli/grammar.cpp cli/init_command.cpp cli/journal_commands.cpp
            cli/options.cpp cli/output_folder.cpp cli/policy_commands.cpp cli/report_command.cpp
            cli/run_command.cpp cli/suggest_command.cpp cli/undo_command.cpp cli/why_command.cpp
            conductor/budget.cpp conductor/capture.cpp conductor/catalogue.cpp conductor/chat.cpp
            conductor/clearance.cpp conductor/commission.cpp conductor/conductor.cpp conductor/context.cpp
            conductor/delegation.cpp conductor/dialogue.cpp conductor/examiner.cpp conductor/foreman.cpp
            conductor/hooks.cpp conductor/imports.cpp conductor/library.cpp conductor/plan.cpp
            conductor/recording.cpp conductor/servers.cpp conductor/toolbox.cpp conductor/transcript.cpp
            conductor/workshop.cpp console/console.cpp console/pipes.cpp console/terminal.cpp
            console/terminal_filter.cpp console/terminal_prompt.cpp daemon/keeper_link.cpp git/filters.cpp
            git/harmless.cpp git/index.cpp git/lines.cpp git/logins.cpp git/merge.cpp git/objects.cpp
            git/patch.cpp git/refs.cpp git/repository.cpp git/unfinished.cpp git/user_settings.cpp
            guard/covers.cpp guard/file_rules.cpp guard/git_files.cpp guard/moves.cpp guard/names.cpp
            guard/open_judge.cpp guard/post.cpp guard/secret_files.cpp guard/substitutes.cpp
            guard/supervision.cpp guard/usher.cpp guard/warden.cpp guard/watcher.cpp host/account.cpp
            host/diagnostics.cpp host/digest.cpp host/host_program.cpp host/lineage.cpp host/messages.cpp
            host/project.cpp host/registries.cpp host/resolve.cpp host/state.cpp host/streams.cpp
            journal/copies.cpp journal/decision_log.cpp journal/file_list.cpp journal/history.cpp
            journal/journal.cpp journal/leftovers.cpp journal/log_text.cpp journal/login_options.cpp
            journal/moves.cpp journal/record.cpp journal/redactor.cpp journal/roster.cpp
            journal/run_journal.cpp journal/run_later.cpp journal/runs.cpp journal/summary.cpp
            journal/traffic_log.cpp journal/undo_session.cpp modes/command_mode.cpp network/clerk.cpp
            network/clients.cpp network/credentials.cpp network/gateway_link.cpp network/key_command.cpp
            network/stock_hosts.cpp patch/conversion.cpp patch/ignoring.cpp patch/patch.cpp patch/sides.cpp
            patch/submodules.cpp report/diffs.cpp report/files.cpp report/page.cpp report/parts.cpp
            report/story.cpp report/traces.cpp run/calls.cpp run/cells.cpp run/checks.cpp run/disk_watch.cpp
            run/ending.cpp run/enforcement.cpp run/furnish.cpp run/git_jail.cpp run/limits.cpp
            run/output_relay.cpp run/remedies.cpp run/run.cpp run/run_start.cpp run/runner_isolation.cpp
            secrets/contents.cpp secrets/git_questions.cpp secrets/reader.cpp secrets/stand_ins.cpp
            undo/changes.cpp undo/compose.cpp undo/editor.cpp undo/file_planner.cpp undo/git_changes.cpp
            undo/git_paths.cpp undo/git_planner.cpp undo/git_restore.cpp undo/git_writer.cpp undo/ignored.cpp
            undo/image.cpp undo/index_planner.cpp undo/ledger.cpp undo/object_planner.cpp undo/parts.cpp
            undo/plan.cpp undo/recorder.cpp undo/recorder_writes.cpp undo/records.cpp undo/ref_planner.cpp
            undo/restore.cpp undo/revert.cpp undo/seal.cpp undo/store.cpp undo/tree.cpp undo/vault.cpp
            undo/versions.cpp undo/worktree_planner.cpp undo/write_watch.cpp view/aliases.cpp
            view/fresh_homes.cpp view/grants.cpp view/guarded_mounts.cpp view/home.cpp view/known_secrets.cpp
            view/layout.cpp view/listings.cpp view/plan.cpp view/renew.cpp view/scan.cpp
            view/stand_in_files.cpp view/system.cpp view/toolchains.cpp view/worktrees.cpp
            wrap/guard_hooks.cpp wrap/logins.cpp wrap/project_settings.cpp wrap/settings_copy.cpp
            wrap/settings_text.cpp wrap/setup.cpp wrap/shared_home.cpp wrap/shell_door.cpp wrap/shells.cpp
            wrap/wrapping.cpp)
target_compile_definitions(licol_supervisor PRIVATE LICOL_VERSION="${PROJECT_VERSION}"
                                                    LICOL_HELPER_FOLDER="${LICOL_HELPER_FOLDER}")
target_include_directories(licol_supervisor SYSTEM PRIVATE ${DTL_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR}
                                                           ${XXHASH_INCLUDE_DIR})
target_link_libraries(licol_supervisor PUBLIC licol_gateway_protocol licol_keeper licol_policy licol_protocol licol_secrets
                                       PRIVATE cereal::cereal CLI11::CLI11 ${MD_ARCHIVE} ${ZLIB_ARCHIVE})

licol_program(licol bin cli/main.cpp)
target_link_libraries(licol PRIVATE licol_supervisor)
if(NOT LICOL_SANITIZE)
  add_dependencies(licol licold licol-aide licol-eval licol-gateway licol-init licol-reader licol-shim)
  # The C library stays shared, for the host's user database, and so does OpenSSL, for its updates.
  target_link_options(licol PRIVATE -static-libstdc++ -static-libgcc)
  target_link_options(licol-gateway PRIVATE -static-libstdc++ -static-libgcc)
endif()
